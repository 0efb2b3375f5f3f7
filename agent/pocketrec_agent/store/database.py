"""The connection, its transactions and single values. A list reads through here, so it imports only sqlite3."""

import json
import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from pocketrec_agent.errors import RebuiltError, StoreError

if TYPE_CHECKING:
    from concurrent.futures import Executor

SCHEMA_VERSION = 1
FILE = "agent.db"
DAMAGED_FILE = "damaged.db"
BUSY_TIMEOUT_S = 30
#: Feedback is followed by a list, which the flush would slow down.
_FLUSH_AFTER_S = 0.01
#: By whether a commit is prompt.
_FLUSHING = {False: "PRAGMA synchronous=FULL", True: "PRAGMA synchronous=NORMAL"}
_FAILURES = (sqlite3.DatabaseError, UnicodeDecodeError)
_WITHIN = nullcontext()


class Revision(NamedTuple):
    """One of the two differs after any change."""

    of_others: object
    own: int


class Database:
    """Threads may share it, and take turns. Opening it makes or migrates the file, and a damaged one is rebuilt."""

    connection: sqlite3.Connection

    def __init__(self, data_dir: Path, *, mostly_promptly: bool = False) -> None:
        """`mostly_promptly` makes `write_promptly` quicker. Only a `write` block is then sure to be on disk."""
        self._mostly_promptly = mostly_promptly
        self._path = data_dir / FILE
        self._path_name = str(self._path)
        self._turn = threading.RLock()
        self._flush_waiting = threading.Lock()
        #: The thread that is in a `write` block. That block holds the turn, and handles what fails within it.
        self._writer: int | None = None
        #: Of the file that `connection` has open, or had when it failed to open it.
        self._inode: int | None = None
        self._ready = False
        self.rows("SELECT 1")

    def write(self) -> AbstractContextManager[None]:
        """All or nothing, and on disk when the outermost block ends."""
        return _WITHIN if self._writer == threading.get_ident() else self._transaction(promptly=False)

    def write_promptly(self) -> AbstractContextManager[None]:
        """As an outermost `write`, for a person who is waiting: the commit survives a crash at once, and a power cut
        as soon as another thread has flushed it, which takes an SD card many times as long as a list."""
        return self._transaction(promptly=True)

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        if self._writer == threading.get_ident():
            return self.connection.execute(sql, parameters).fetchall()
        try:
            return self._rows(sql, parameters)
        except RebuiltError:
            return self._rows(sql, parameters)

    def get(self, name: str, default: Any = None) -> Any:
        found = self.rows("SELECT json(value) FROM state WHERE name = ?", name)
        return json.loads(found[0][0]) if found else default

    def set(self, name: str, value: Any) -> None:
        """Writes nothing where the value is already there."""
        if self.get(name) != value:
            self.rows("INSERT OR REPLACE INTO state VALUES (?, ?)", name, json.dumps(value))

    def revision(self) -> Revision:
        return Revision((self.rows("PRAGMA data_version")[0][0], self._inode), self.connection.total_changes)

    def shred(self) -> None:
        """Leaves nothing of deleted rows in the file, its log or a damaged file that was set aside."""
        for path in self._path.parent.glob(f"{DAMAGED_FILE}*"):
            path.unlink()
        self.rows("VACUUM")
        self.rows("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self._turn:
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
        time.sleep(_FLUSH_AFTER_S)
        self._flush_waiting.release()
        # SQLite holds no lock on its log, so closing it here is safe. It removes the log only after flushing it.
        with suppress(FileNotFoundError), self._path.with_name(f"{FILE}-wal").open("r+b") as log:
            os.fsync(log.fileno())

    def _rows(self, sql: str, parameters: tuple[object, ...]) -> list[Any]:
        with self._turn:
            try:
                return self._connected().execute(sql, parameters).fetchall()
            except _FAILURES as error:
                raise self._handled(error) from error

    @contextmanager
    def _transaction(self, promptly: bool) -> Iterator[None]:
        with self._turn:
            try:
                connection = self._connected()
                if unusual := promptly != self._mostly_promptly:
                    connection.execute(_FLUSHING[promptly])
                self._writer = threading.get_ident()
                try:
                    with connection:
                        connection.execute("BEGIN IMMEDIATE")
                        if self._inode != self._inode_now():
                            raise RebuiltError(f"another process has just rebuilt the database {self._path}: try again")
                        yield
                finally:
                    self._writer = None
                    if unusual:
                        connection.execute(_FLUSHING[not promptly])
            except _FAILURES as error:
                raise self._handled(error) from error
        # A flush that is about to begin covers this too.
        if promptly and self._flush_waiting.acquire(blocking=False):
            self._flusher.submit(self._flush_log)

    def _handled(self, error: Exception) -> StoreError:
        """What to raise for it. A damaged file is rebuilt first."""
        if not _tells_of_damage(error):
            return StoreError(f"the database {self._path} failed: {error}")
        self._rebuild(error)
        return RebuiltError(f"the database {self._path} was damaged, and has been rebuilt: try again")

    def _inode_now(self) -> int | None:
        try:
            return os.stat(self._path_name).st_ino  # noqa: PTH116 (every list asks, and `Path` takes twice as long)
        except FileNotFoundError:
            return None

    def _connected(self) -> sqlite3.Connection:
        if not self._ready or self._inode != self._inode_now():
            self._connect()
        return self.connection

    def _connect(self) -> None:
        if self._ready:
            self.connection.close()
        self._ready, self._inode = False, self._inode_now()
        if self._inode is None:
            from pocketrec_agent.locks import REBUILD, lock

            with lock(self._path.parent, REBUILD):
                if not self._path.exists():
                    self._path.touch(mode=0o600)  # SQLite gives its journal the same mode.
                self._inode = self._inode_now()
        with ExitStack() as unless_ready:
            self.connection: sqlite3.Connection = sqlite3.connect(
                self._path, timeout=BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False
            )
            unless_ready.callback(self.connection.close)
            # A commit that a power cut took back would let its sequence numbers be used twice.
            self.connection.execute(_FLUSHING[False])
            self.connection.execute("PRAGMA secure_delete=FAST")
            version = self.connection.execute("PRAGMA user_version").fetchone()[0]
            if version > SCHEMA_VERSION:
                raise StoreError(f"a newer PocketRec wrote {self._path}: upgrade this one")
            if version < SCHEMA_VERSION:
                from pocketrec_agent.store.migrations import migrate

                migrate(self.connection, self._path.parent)
            self.connection.execute(_FLUSHING[self._mostly_promptly])
            unless_ready.pop_all()
        self._ready = True

    def _rebuild(self, damage: Exception) -> None:
        from pocketrec_agent.store.salvage import rebuild

        try:
            rebuild(self._path.parent, self._inode)
        except (OSError, StoreError) as error:
            raise StoreError(
                f"the database {self._path} is damaged ({damage}), and cannot be rebuilt ({error}): "
                "stop the agent, and move the file away"
            ) from error


def _tells_of_damage(error: Exception) -> bool:
    """SQLite notices damage to its own structure. Selecting through `json()` makes it notice damage to ours."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    undecodable = isinstance(error, UnicodeDecodeError) or str(error).startswith(("malformed JSON", "Could not decode"))
    return undecodable or code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
