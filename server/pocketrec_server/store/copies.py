"""Copying a whole database. A copy is always an SQLite file, whichever database it is of."""

from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import Table, delete, func, select, text, update

from pocketrec_server.settings import Settings
from pocketrec_server.store import schema, trust
from pocketrec_server.store.database import FILE, Connection, Store, StoreError, upsert
from pocketrec_server.store.devices import revoke
from pocketrec_server.store.erasure import all_users
from pocketrec_server.store.names import ensure_users
from pocketrec_server.store.schema import devices, invites, users

#: Who may log in, and what they did. A restore must not bring back an old password or a token that was removed.
_ACCESS = (schema.accounts, schema.api_tokens, schema.actions)
_ROWS_AT_ONCE = 2000
#: A row of these may be a hundred megabytes.
_LARGE_ROWS = (schema.models, schema.catalogues)


def copy_into_folder(store: Store, folder: Path) -> None:
    """One snapshot, which holds up no writer."""
    if store.is_sqlite:
        with store.sqlite() as source:
            source.execute("VACUUM INTO ?", [str(folder / FILE)])
        return
    with Store(Settings(folder)) as copy, store.read() as snapshot, copy.write() as connection:
        _replace_rows(connection, snapshot, schema.metadata.sorted_tables)


def replace_content(store: Store, copy: Store) -> None:
    """In one commit, so whoever has the database open sees all of the old or all of the new.

    Numbers that were given out since the copy was made, such as those of releases, are not given again.
    """
    if store.is_sqlite:
        with store.sqlite() as target, copy.sqlite() as source:
            for table, last in target.execute("SELECT name, seq FROM sqlite_sequence").fetchall():
                raised = source.execute("UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = ?", [last, table])
                if not raised.rowcount:
                    source.execute("INSERT INTO sqlite_sequence (seq, name) VALUES (?, ?)", [last, table])
            source.backup(target)
        store.clear_log()
        return
    with copy.read() as snapshot, store.write() as connection:
        fill_postgresql(connection, snapshot)


def fill_postgresql(target: Connection, source: Connection) -> None:
    """Replaces every row with those of an SQLite database. No number that either has given out is given again."""
    tables = schema.metadata.sorted_tables
    target.execute(text(f"LOCK TABLE {', '.join(table.name for table in tables)} IN EXCLUSIVE MODE"))
    for table in reversed(tables):
        target.execute(delete(table))
    given_out: dict[str, int] = dict(source.execute(text("SELECT name, seq FROM sqlite_sequence")).all())
    for table in tables:
        _stream_rows(target, source, table)
        if (key := table.autoincrement_column) is not None:
            sequence = func.pg_get_serial_sequence(table.name, key.name)
            last = func.greatest(func.max(key), func.nextval(sequence), given_out.get(table.name, 0))
            target.execute(select(func.setval(sequence, last)))
        target.execute(text(f"ANALYZE {table.name}"))


def row_count(connection: Connection) -> int:
    counts = (select(func.count()).select_from(table) for table in schema.metadata.sorted_tables)
    return sum(connection.execute(count).scalar_one() for count in counts)


def carry_over(live: Connection, copy: Connection) -> None:
    """Gives an older copy of the same server what must not go back in time, and the devices that have joined since."""
    if live.scalar(select(func.count()).select_from(schema.accounts)):
        _replace_rows(copy, live, _ACCESS)
    names = {number: name for name, number in all_users(live).items()}
    known = set(copy.scalars(select(devices.c.id)))
    for device in live.execute(select(devices)).mappings():
        if device["id"] not in known:
            name = names.get(device["user_id"])
            owner = None if name is None else ensure_users(copy, [name])[name]
            copy.execute(devices.insert(), {**device, "user_id": owner})
        elif device["revoked_s"] is not None:
            revoke(copy, device["id"], device["revoked_s"])
    for tracker in live.execute(select(schema.trackers)).mappings():
        insert = upsert(copy, schema.trackers).values(**tracker)  # Its memory has the person's private zones.
        copy.execute(insert.on_conflict_do_update(index_elements=["device_id"], set_={"memory": tracker["memory"]}))
    for secret_hash, device_id in live.execute(select(*invites.c["secret_hash", "device_id"])):
        copy.execute(update(invites).filter_by(secret_hash=secret_hash, device_id=None).values(device_id=device_id))
    for name, since_s in live.execute(select(users.c.name, users.c.shares_s).where(users.c.shares.is_(False))):
        trust.take_back_consent(copy, copy.scalar(select(users.c.id).filter_by(name=name)))
        copy.execute(update(users).filter_by(name=name).values(shares=False, shares_s=since_s))


def _stream_rows(target: Connection, source: Connection, table: Table) -> None:
    """COPY reads SQLite's own forms of JSON and of truth, so values pass from one driver to the other as they are."""
    import psycopg

    names = ", ".join(f'"{column.name}"' for column in table.c)
    driver = target.connection.driver_connection
    assert isinstance(driver, psycopg.Connection)
    try:
        with driver.cursor().copy(f"COPY {table.name} ({names}) FROM STDIN") as stream:
            for row in source.exec_driver_sql(f"SELECT {names} FROM {table.name}"):
                stream.write_row(row)
    except psycopg.Error as error:
        raise StoreError(f"PostgreSQL did not take the table {table.name}, so nothing was changed: {error}") from error


def _replace_rows(target: Connection, source: Connection, tables: Sequence[Table]) -> None:
    for table in reversed(tables):
        target.execute(delete(table))
    for table in tables:
        query = select(table).execution_options(yield_per=1 if table in _LARGE_ROWS else _ROWS_AT_ONCE)
        for rows in source.execute(query).mappings().partitions():
            target.execute(table.insert(), [dict(row) for row in rows])
