"""The numbers of users and items, which are made when their names are first seen."""

from collections.abc import Iterable, Sequence

from sqlalchemy import Table, func, select

from pocketrec_server.store import schema
from pocketrec_server.store.bulk import FEW_VALUES, insert_columns, placeholders
from pocketrec_server.store.database import Connection, take_turn


def user_id(connection: Connection, name: str) -> int | None:
    return _known(connection, schema.users, [name]).get(name)


def known_items(connection: Connection, names: Iterable[str]) -> dict[str, int]:
    """The index of each of these items that exists."""
    return _known(connection, schema.items, list(set(names)))


def ensure_users(connection: Connection, names: Iterable[str]) -> dict[str, int]:
    """The number of each of these users."""
    wanted = list(dict.fromkeys(names))
    ids = _known(connection, schema.users, wanted)
    if new := [name for name in wanted if name not in ids]:
        insert_columns(connection, schema.users, {"name": new}, "DO NOTHING")
        ids |= _known(connection, schema.users, new)
    return ids


def ensure_items(connection: Connection, names: Iterable[str], *, withheld: bool) -> dict[str, int]:
    """The index of each of these items. New ones are `withheld` when it is a device that names them."""
    wanted = list(dict.fromkeys(names))
    ids = _known(connection, schema.items, wanted)
    if len(ids) < len(wanted):
        take_turn(connection)
        ids |= _known(connection, schema.items, [name for name in wanted if name not in ids])
        first = next_item_index(connection)
        if new := {name: index for index, name in enumerate((name for name in wanted if name not in ids), first)}:
            flags = [withheld] * len(new)
            insert_columns(connection, schema.items, {"id": list(new.values()), "name": list(new), "withheld": flags})
            ids |= new
    return ids


def next_item_index(connection: Connection) -> int:
    return connection.scalar(select(func.max(schema.items.c.id) + 1)) or 0


def _known(connection: Connection, table: Table, names: Sequence[str]) -> dict[str, int]:
    query = f"SELECT name, id FROM {table.name}"
    if len(names) > FEW_VALUES:
        everything = _pairs(connection, query, ())
        return {name: everything[name] for name in names if name in everything}
    return _pairs(connection, f"{query} WHERE name IN {placeholders(connection, len(names))}", names) if names else {}


def _pairs(connection: Connection, query: str, names: Sequence[str]) -> dict[str, int]:
    """Straight from the driver, which takes half the time."""
    with connection.exec_driver_sql(query, tuple(names)) as result:
        return dict(result.cursor.fetchall())
