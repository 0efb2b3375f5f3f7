"""Putting a sound database in the place of a damaged one, with every row that can still be read."""

import logging
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from pocketrec_agent.locks import REBUILD, lock
from pocketrec_agent.store.database import BUSY_TIMEOUT_S, DAMAGED_FILE, FILE, Database

logger = logging.getLogger(__name__)
_JSON_COLUMNS = {"state": "value", "outbox": "body", "feedback": "moment"}
_LAST_ROWID = 2**62


def rebuild(data_dir: Path, inode: int | None) -> None:
    """Does nothing if the file is no longer that `inode`: another process has done it. The damaged file is kept."""
    path, workshop = data_dir / FILE, data_dir / "rebuilding"
    with lock(data_dir, REBUILD):
        if path.stat().st_ino != inode:
            return
        shutil.rmtree(workshop, ignore_errors=True)
        try:
            with closing(sqlite3.connect(path, timeout=BUSY_TIMEOUT_S, isolation_level=None)) as old:
                with suppress(sqlite3.DatabaseError):
                    old.execute("PRAGMA writable_schema=ON")  # Otherwise a file that is cut short gives no row at all.
                    old.execute("BEGIN IMMEDIATE")  # Nobody may add to it what the copy would miss.
                with Database(workshop) as new, new.write():
                    _copy(old, new)
                (data_dir / f"{DAMAGED_FILE}-wal").unlink(missing_ok=True)
                path.replace(data_dir / DAMAGED_FILE)
                with suppress(FileNotFoundError):
                    (data_dir / f"{FILE}-wal").replace(data_dir / f"{DAMAGED_FILE}-wal")
                (data_dir / f"{FILE}-shm").unlink(missing_ok=True)
                (workshop / FILE).replace(path)
        finally:
            shutil.rmtree(workshop, ignore_errors=True)
    logger.warning("%s was damaged. It was rebuilt from what could be read, and is kept as %s", path, DAMAGED_FILE)


def _copy(old: sqlite3.Connection, new: Database) -> None:
    fresh_id = new.get("outbox")
    tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND NOT name GLOB 'sqlite_*' AND NOT name GLOB '_*'"
    for (table,) in new.rows(tables):
        columns = [name for (name,) in new.rows("SELECT name FROM pragma_table_info(?)", table)]
        insert = f"INSERT OR REPLACE INTO {table} ({','.join(columns)}) VALUES ({','.join('?' * len(columns))})"
        for row in _readable(old, f"SELECT rowid, {','.join(columns)} FROM {table}"):
            with suppress(sqlite3.IntegrityError):
                new.connection.execute(insert, row[1:])
        if column := _JSON_COLUMNS.get(table):
            new.rows(f"DELETE FROM {table} WHERE typeof({column}) != 'text' OR NOT json_valid({column})")
    if new.get("outbox", fresh_id) == fresh_id:  # Under a new id, the server would take these for new events.
        new.set("outbox", fresh_id)
        new.rows("DELETE FROM outbox WHERE acknowledged_s IS NOT NULL")
    new.rows("UPDATE sqlite_sequence SET seq = max(seq, ?)", new.get("sent", 0))
    new.set("rebuilt_s", int(time.time()))


def _readable(old: sqlite3.Connection, select: str) -> Iterator[Any]:
    """Row by row. It leaps ever further over a bad stretch, and then walks back to its end."""
    taken, at, leap = 0, 0, 0
    while at < _LAST_ROWID:
        try:
            row = old.execute(f"{select} WHERE rowid > ? ORDER BY rowid LIMIT 1", [at]).fetchone()
            if row and row[0] <= at:
                raise sqlite3.DatabaseError("rows are out of order")
        except (sqlite3.DatabaseError, UnicodeDecodeError):
            leap = 2 * leap or 1
            at += leap
            continue
        if leap:
            with suppress(sqlite3.DatabaseError, UnicodeDecodeError):
                earlier = f"{select} WHERE rowid < ? ORDER BY rowid DESC LIMIT 1"
                while (skipped := old.execute(earlier, [at + 1]).fetchone()) and taken < skipped[0] <= at:
                    yield skipped
                    at = skipped[0] - 1
        if row is None:
            return
        yield row
        taken, at, leap = row[0], row[0], 0
