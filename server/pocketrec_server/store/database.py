"""Opening the database, and its two kinds of transaction."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, Self

from sqlalchemy import (
    URL,
    Column,
    Connection,
    Index,
    MetaData,
    String,
    Table,
    create_engine,
    event,
    func,
    inspect,
    make_url,
    select,
)
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError

from pocketrec_server.settings import Settings
from pocketrec_shared.errors import PocketRecError

__all__ = ["ConflictError", "Connection", "DamagedError", "Store", "StoreError", "take_turn", "upsert"]

SCHEMA_VERSION = "0002"
FILE = "pocketrec.db"
#: How long a writer waits for another, such as a large import.
BUSY_TIMEOUT_S = 120
#: Taken only as it is needed.
_CACHE_KIB = 32 << 10
_ADVISORY_LOCK = 0x504B5452
#: Alembic's own table.
_VERSION = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))
_ON_POSTGRESQL: dict[str, Any] = {"isolation_level": "READ COMMITTED", "pool_pre_ping": True}


class StoreError(PocketRecError):
    """A database that cannot be opened, read or written."""


class DamagedError(StoreError):
    """An SQLite file that only a backup can mend."""


class ConflictError(StoreError):
    """PostgreSQL ended a deadlock with this transaction. It can simply be tried again."""


class Store:
    """Safe to share between threads. Each process opens its own."""

    def __init__(self, settings: Settings) -> None:
        """Makes the data folder and the database if they are missing, and migrates an older database."""
        self.settings, self.data_dir = settings, settings.data_dir
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            url = database_url(settings)
            self._engine = create_engine(
                url, max_overflow=64, **(_ON_POSTGRESQL if is_postgresql(settings.database_url) else {})
            )
        except ImportError as error:
            raise StoreError(f"database_url needs a driver: install the extra `postgresql` ({error})") from error
        except (ArgumentError, ValueError) as error:
            raise StoreError(f"cannot use the setting database_url: {error}") from error
        self.is_sqlite = self._engine.name == "sqlite"
        if self.is_sqlite:
            event.listen(self._engine, "connect", _configure_sqlite)
        self._migrate()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One snapshot, which neither waits for writers nor holds them up."""
        with self._transaction("BEGIN", "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ") as connection:
            yield connection

    @contextmanager
    def write(self, *, concurrent: bool = False) -> Iterator[Connection]:
        """All or nothing. When the block ends, the commit is on disk.

        Writers take turns on either database, so what one has read stays true. On PostgreSQL a `concurrent` one does
        not: it locks the rows that it depends on, and is ready for a `ConflictError`.
        """
        with self._transaction("BEGIN IMMEDIATE", None) as connection:
            if not concurrent:
                take_turn(connection)
            yield connection

    @contextmanager
    def sqlite(self) -> Iterator[sqlite3.Connection]:
        """The driver's own connection, outside any transaction."""
        try:
            with closing(self._engine.raw_connection()) as pooled:
                assert isinstance(pooled.driver_connection, sqlite3.Connection)
                yield pooled.driver_connection
        except sqlite3.DatabaseError as error:
            raise self._failure(error) from error

    def clear_log(self) -> None:
        """Empties SQLite's log, where deleted rows linger. It gives way to a long read, such as training's."""
        if self.is_sqlite:
            with self.sqlite() as connection:
                connection.execute("PRAGMA busy_timeout=2000")
                try:
                    connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
                finally:
                    connection.execute(f"PRAGMA busy_timeout={BUSY_TIMEOUT_S * 1000}")

    def close(self) -> None:
        self._engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _transaction(self, on_sqlite: str, on_postgresql: str | None) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                if opening := on_sqlite if self.is_sqlite else on_postgresql:
                    connection.exec_driver_sql(opening)
                yield connection
        except IntegrityError:
            raise  # A fault of ours, which deserves its traceback.
        except DBAPIError as error:
            raise self._failure(error.orig) from error
        except sqlite3.DatabaseError as error:  # From rows that are fetched straight from the driver.
            raise self._failure(error) from error

    def _failure(self, cause: BaseException | None) -> StoreError:
        damaged = getattr(cause, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))
        deadlock = getattr(cause, "sqlstate", None) == "40P01"
        kind = DamagedError if damaged else ConflictError if deadlock else StoreError
        return kind(f"the database {self._engine.url.database} failed: {cause}")

    def _migrate(self) -> None:
        with self.read() as connection:
            known = inspect(connection).has_table(_VERSION.name)
            version = connection.scalar(select(_VERSION)) if known else None
        if version == SCHEMA_VERSION:
            return
        if version is not None and version > SCHEMA_VERSION:
            raise StoreError(f"a newer PocketRec wrote this database (schema {version}): upgrade PocketRec")
        with self.write() as connection:
            if inspect(connection).has_table(_VERSION.name):
                migrate(connection)
                return
            from pocketrec_server.store.schema import metadata

            # What the migrations would make, in a fifth of the time.
            metadata.create_all(connection, checkfirst=False)
            _VERSION.create(connection)
            connection.execute(_VERSION.insert().values(version_num=SCHEMA_VERSION))


def migrate(connection: Connection) -> None:
    from alembic import command, config  # Slow to import, and seldom needed.

    configuration = config.Config(attributes={"connection": connection})
    configuration.set_main_option("script_location", f"{__package__}:migrations")
    command.upgrade(configuration, SCHEMA_VERSION)


def take_turn(connection: Connection) -> None:
    """Makes other writers that call this wait until the transaction ends. SQLite's writers always do."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(_ADVISORY_LOCK)))


def create_index(connection: Connection, index: Index) -> None:
    """On SQLite, which sorts in runs as large as its cache. Runs that fit the processor's cache take half the time."""
    connection.exec_driver_sql("PRAGMA cache_size=-1024")
    try:
        index.create(connection)
    finally:
        connection.exec_driver_sql(f"PRAGMA cache_size=-{_CACHE_KIB}")


def upsert(connection: Connection, table: Table) -> sqlite.Insert:
    """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`, on either database."""
    if connection.dialect.name == "sqlite":
        return sqlite.insert(table)
    from sqlalchemy.dialects import postgresql

    return postgresql.insert(table)  # type: ignore[return-value]


def is_postgresql(url: str) -> bool:
    return url.startswith("postgres")


def database_url(settings: Settings) -> URL:
    """A PostgreSQL URL as its own tools write it means the driver that the `postgresql` extra installs."""
    if settings.database_url:
        url = make_url(settings.database_url)
        return url.set(drivername="postgresql+psycopg") if url.drivername in ("postgres", "postgresql") else url
    path = settings.data_dir / FILE
    if not path.exists():
        path.touch(mode=0o600)  # SQLite gives its journal the same mode.
    return URL.create("sqlite", database=str(path))


def _configure_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None  # Or the driver begins transactions by its own rules.
    for pragma in (f"busy_timeout={BUSY_TIMEOUT_S * 1000}", "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")
    connection.execute("PRAGMA secure_delete=ON")  # What was erased or has expired is overwritten.
    connection.execute(f"PRAGMA journal_size_limit={64 << 20}")
    connection.execute(f"PRAGMA cache_size=-{_CACHE_KIB}")
