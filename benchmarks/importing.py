"""`import events` against `sqlite-utils insert --csv`, and how importing and exporting grow, as whole processes."""

import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks.figures import Figure, medians_s, whole_process
from benchmarks.servers import rated_events
from tests.support.server_cli import Operator

ROWS, ROUNDS = 1_000_000, 3
GROWN_FROM_ROWS = 300_000


def against_peer(folder):
    server, peer_file = Operator(folder / "server"), folder / "peer" / "peer.db"
    sqlite_utils, events = (sys.executable, "-m", "sqlite_utils"), rated_events(ROWS)
    events.write_csv(plain := folder / "plain.csv")
    events.write_csv(quoted := folder / "quoted.csv", quote_style="always")

    def ours(path):
        shutil.rmtree(server.folder)
        whole_process(*server.command("import", "events", path))

    def theirs(path):
        """With its largest batches and no detection of types. It checks nothing, and builds no index."""
        shutil.rmtree(peer_file.parent, ignore_errors=True)
        peer_file.parent.mkdir()
        with closing(sqlite3.connect(peer_file)) as database:
            database.execute("PRAGMA journal_mode=WAL")
        flags = "--csv", "--no-detect-types", "--silent", "--batch-size", 1000
        whole_process(*sqlite_utils, "insert", peer_file, "events", path, *flags)

    for path, rounds, note in ((plain, ROUNDS, ""), (quoted, 1, ", every cell quoted")):
        ours_s, theirs_s = medians_s(rounds, partial(ours, path), partial(theirs, path))
        yield Figure(f"import events, {ROWS:,} rows{note}", ours_s, "s", "sqlite-utils", theirs_s, faster=2)


def costs(folder, rows):
    server, path = Operator(folder / f"server-{rows}"), folder / "events.csv"
    rated_events(rows).write_csv(path)
    commands = {
        "import events": ("import", "events", path),
        "the same file again": ("import", "events", path),
        "export events": ("export", "events"),
    }
    return {work: whole_process(*server.command(*command)) for work, command in commands.items()}


def figures(_folders):
    with tempfile.TemporaryDirectory() as scratch:
        few, many = (costs(Path(scratch), rows) for rows in (GROWN_FROM_ROWS, 10 * GROWN_FROM_ROWS))
        yield from against_peer(Path(scratch))
    for work in few:
        for unit, small, large in zip(("s", "MB"), few[work], many[work], strict=True):
            yield Figure(f"{work}, {10 * GROWN_FROM_ROWS:,} rows", large, unit, "a tenth of them", small, within=12)
