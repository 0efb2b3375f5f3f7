"""The connection, its transactions and single values. A list reads through here, so it imports only sqlite3."""

import json
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pocketrec_agent.errors import StoreError

if TYPE_CHECKING:
    from concurrent.futures import Executor

SCHEMA_VERSION = 1
FILE = "agent.db"
_BUSY_TIMEOUT_S = 30


class Database:
    """Threads may share it, and take turns. Opening it makes or migrates the file."""

    def __init__(self, data_dir: Path) -> None:
        self._path = data_dir / FILE
        self._turn = threading.RLock()
        self._flush_waiting = threading.Lock()
        if not self._path.exists():
            data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._path.touch(mode=0o600)  # SQLite gives its journal the same mode.
        with self._using():
            self.connection = sqlite3.connect(
                self._path, timeout=_BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False
            )
            # A commit that a power cut took back would let its sequence numbers be used twice.
            self.connection.execute("PRAGMA synchronous=FULL")
            self.connection.execute("PRAGMA secure_delete=FAST")
            version = self.rows("PRAGMA user_version")[0][0]
            if version > SCHEMA_VERSION:
                raise StoreError(f"a newer PocketRec wrote {self._path}: upgrade this one")
            if version < SCHEMA_VERSION:
                from pocketrec_agent.store.migrations import migrate

                migrate(self.connection, data_dir)

    @contextmanager
    def write(self) -> Iterator[None]:
        """All or nothing, and on disk when the outermost block ends."""
        with self._using():
            if self.connection.in_transaction:
                yield
                return
            with self.connection:
                self.connection.execute("BEGIN IMMEDIATE")
                yield

    @contextmanager
    def write_promptly(self) -> Iterator[None]:
        """As `write`, for a person who is waiting: the commit survives a crash at once, and a power cut as soon as
        another thread has flushed it, which takes an SD card many times as long as a list."""
        with self._using():
            self.connection.execute("PRAGMA synchronous=NORMAL")
            try:
                with self.write():
                    yield
            finally:
                self.connection.execute("PRAGMA synchronous=FULL")
        if self._flush_waiting.acquire(blocking=False):  # Otherwise the flush that is about to begin covers this too.
            self._flusher.submit(self._flush_log)

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        with self._using():
            return self.connection.execute(sql, parameters).fetchall()

    def get(self, name: str, default: Any = None) -> Any:
        found = self.rows("SELECT value FROM state WHERE name = ?", name)
        return json.loads(found[0][0]) if found else default

    def set(self, name: str, value: Any) -> None:
        """Writes nothing where the value is already there."""
        if self.get(name) != value:
            self.rows("INSERT OR REPLACE INTO state VALUES (?, ?)", name, json.dumps(value))

    def revision(self) -> tuple[int, int]:
        """Differs after any change, by this connection or another."""
        return self.rows("PRAGMA data_version")[0][0], self.connection.total_changes

    def shred(self) -> None:
        """Leaves nothing of deleted rows in the file or its log."""
        self.rows("VACUUM")
        self.rows("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self._using():
            self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @cached_property
    def _flusher(self) -> "Executor":
        """Python waits for its work before it exits."""
        from concurrent.futures import ThreadPoolExecutor

        return ThreadPoolExecutor(1, "flush")

    def _flush_log(self) -> None:
        self._flush_waiting.release()
        # SQLite holds no lock on its log, so closing it here is safe. It removes the log only after flushing it.
        with suppress(FileNotFoundError), self._path.with_name(f"{FILE}-wal").open("r+b") as log:
            os.fsync(log.fileno())

    @contextmanager
    def _using(self) -> Iterator[None]:
        with self._turn:
            try:
                yield
            except sqlite3.DatabaseError as error:
                raise StoreError(f"the database {self._path} failed: {error}") from error
