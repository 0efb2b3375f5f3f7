"""`import events` against `sqlite-utils insert --csv`, as whole processes, and what else is done with those rows.

Run from the checkout: python -m benchmarks.importing [ROWS]

The events are synthetic. sqlite-utils runs with --no-detect-types, its fastest way, and checks and indexes nothing.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from pocketrec_server.importing.datasets import stored_dataset
from tests.support.server_cli import Operator

ROUNDS = 3


def write_events(path, rows):
    draw = np.random.default_rng(0)
    times = np.sort(draw.integers(1_600_000_000, 1_700_000_000, rows))
    pl.DataFrame(
        {
            "user": "u" + pl.Series(draw.integers(0, rows // 50 + 1, rows)).cast(pl.String),
            "item": "i" + pl.Series(draw.zipf(1.2, rows) % (rows // 20 + 1)).cast(pl.String),
            "rating": draw.integers(1, 6, rows),
            "time": pl.from_epoch(pl.Series(times)).dt.to_string("%FT%TZ"),
            "lat": draw.normal(60.2, 0.05, rows).round(5),
            "lon": draw.normal(24.9, 0.1, rows).round(5),
            "weather": draw.choice(["sun", "rain", "snow"], rows),
        }
    ).write_csv(path)


def seconds(action, *arguments):
    began = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - began


def run(command):
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def main(folder, rows):
    events, quoted = folder / "events.csv", folder / "quoted.csv"
    write_events(events, rows)
    pl.read_csv(events, infer_schema=False).write_csv(quoted, quote_style="always")
    for path in (quoted, events):
        ours, theirs = [], []
        for number in range(ROUNDS):
            server = Operator(folder / f"{path.stem}-{number}")
            ours.append(seconds(run, server.command("import", "events", path)))
            peer = [sys.executable, "-m", "sqlite_utils", "insert", server.folder / "peer.db", "events", path]
            theirs.append(seconds(run, [*peer, "--csv", "--no-detect-types", "--silent"]))
        ours_s, theirs_s = statistics.median(ours), statistics.median(theirs)
        print(
            f"{rows:,} rows, {path.name}: {ours_s:.2f} s, sqlite-utils {theirs_s:.2f} s, ratio {theirs_s / ours_s:.2f}"
        )
    print(f"the same file again: {seconds(run, server.command('import', 'events', events)):.2f} s")
    print(f"export events: {seconds(run, server.command('export', 'events')):.2f} s")
    with server.store() as store:
        print(f"loading them for training: {seconds(stored_dataset, store):.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
