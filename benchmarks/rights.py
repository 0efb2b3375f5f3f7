"""Backup, export, erasure, the retention sweep and restore as whole processes, on synthetic events.

Run from the checkout: python -m benchmarks.rights [ROWS]

There is no release, so the training that follows an erasure is not in its time.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.importing import run, seconds, write_events
from tests.support.server_cli import Operator


def main(folder, rows):
    server, backup = Operator(folder / "server"), folder / "backup.zip"
    write_events(folder / "events.csv", rows)
    run(server.command("import", "events", folder / "events.csv"))
    commands = {
        "backup": ("backup", backup),
        "export a person": ("people", "export", "u1"),
        "erase a person": ("people", "erase", "u1", "--yes"),
        "retention sweep": ("retention", 30),
        "restore": ("restore", backup, "--yes"),
    }
    for name, command in commands.items():
        print(f"{name}, {rows:,} events: {seconds(run, server.command(*command)):.2f} s")
    print(f"the backup: {backup.stat().st_size / 1e6:.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
