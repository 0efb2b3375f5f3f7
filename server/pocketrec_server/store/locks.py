"""Locks among all the processes that use one database. The system frees one however its holder ends."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Protocol

from filelock import FileLock, Timeout
from sqlalchemy import Connection, NullPool, create_engine, func, select
from sqlalchemy.exc import DBAPIError

from pocketrec_server.settings import Settings
from pocketrec_server.store.database import StoreError, database_url, is_postgresql

_NAMESPACE = 0x504B5452
#: With these PostgreSQL frees, in about a minute, the lock of a machine that has vanished.
_KEEPALIVES = {"tcp_keepalives_idle": "30", "tcp_keepalives_interval": "10", "tcp_keepalives_count": "3"}


class Lock(Protocol):
    def take(self, *, wait: bool = False) -> bool:
        """Whether it is held now. A holder may ask again, to learn whether it still is."""

    def release(self) -> None:
        """Does nothing where it is not held."""


@contextmanager
def named_lock(settings: Settings, name: str) -> Iterator[Lock]:
    """Not yet taken, and released at the end. Only one thread at a time may use it."""
    lock: Lock = (_SessionLock if is_postgresql(settings.database_url) else _FileLock)(settings, name)
    try:
        yield lock
    finally:
        lock.release()


class _FileLock:
    def __init__(self, settings: Settings, name: str) -> None:
        self._lock = FileLock(settings.data_dir / f"{name}.lock", mode=0o600, thread_local=False)

    def take(self, *, wait: bool = False) -> bool:
        try:
            return self._lock.is_locked or bool(self._lock.acquire(blocking=wait))
        except Timeout:
            return False

    def release(self) -> None:
        self._lock.release(force=True)


class _SessionLock:
    """PostgreSQL's advisory lock, on a connection that does nothing else."""

    def __init__(self, settings: Settings, name: str) -> None:
        self._engine = create_engine(database_url(settings), poolclass=NullPool, isolation_level="AUTOCOMMIT")
        self._key = _NAMESPACE, zlib.crc32(name.encode()) >> 1
        self._connection: Connection | None = None
        self._held = False

    def take(self, *, wait: bool = False) -> bool:
        try:
            if self._connection is None:
                self._connection = self._engine.connect()
                self._connection.execute(select(*(func.set_config(*pair, False) for pair in _KEEPALIVES.items())))
            if self._held:
                self._connection.execute(select(1))
            elif wait:
                self._connection.execute(select(func.pg_advisory_lock(*self._key)))
                self._held = True
            else:
                self._held = bool(self._connection.scalar(select(func.pg_try_advisory_lock(*self._key))))
        except DBAPIError as error:
            self._held = False
            self.release()
            raise StoreError(f"the database {self._engine.url.database} failed: {error.orig}") from error
        return self._held

    def release(self) -> None:
        connection, self._connection = self._connection, None
        held, self._held = self._held, False
        if connection is None:
            return
        with suppress(DBAPIError), connection:
            if held:  # Closing would free it too, but only a moment later.
                connection.execute(select(func.pg_advisory_unlock(*self._key)))
