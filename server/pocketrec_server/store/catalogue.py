"""Items as the console finds and shows them, and the dates on which they are closed."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row, delete, exists, select

from pocketrec_server.store.database import Connection, upsert
from pocketrec_server.store.facts import note_items_changed
from pocketrec_server.store.schema import closures, items
from pocketrec_server.store.searching import has_words

STATES = ("withheld", "hidden", "pick", "closed")


def find_items(
    connection: Connection, text: str, state: str | None, now_s: int, offset: int, limit: int
) -> Sequence[Row[Any]]:
    """In the catalogue's order. `closed` is whether a closure is in force or ahead."""
    unended = closures.c.until_s > now_s
    query = select(items, exists().where(closures.c.item_id == items.c.id, unended).label("closed"))
    query = query.where(has_words(text, items.c.name, items.c.title, items.c.category, items.c.tags))
    if state == "closed":
        query = query.where(items.c.id.in_(select(closures.c.item_id).where(unended)))
    elif state in STATES:
        query = query.where(items.c[state])
    return connection.execute(query.order_by(items.c.id).offset(offset).limit(limit)).all()


def item_at(connection: Connection, index: int) -> Row[Any] | None:
    return connection.execute(select(items).where(items.c.id == index)).first()


def item_named(connection: Connection, name_or_title: str) -> Row[Any] | None:
    """The item with this id, or else the first with this title."""
    for column in (items.c.name, items.c.title):
        if found := connection.execute(select(items).where(column == name_or_title).order_by(items.c.id)).first():
            return found
    return None


def items_named(connection: Connection, names: Sequence[str]) -> dict[str, Row[Any]]:
    return {row.name: row for row in connection.execute(select(items).where(items.c.name.in_(names)))}


def landmarks(connection: Connection, limit: int) -> list[tuple[float, float, str]]:
    """Places to find one's way by on a map with no tiles."""
    query = select(items.c.lat, items.c.lon, items.c.title, items.c.name).where(items.c.lat.is_not(None))
    rows = connection.execute(query.where(~items.c.withheld, ~items.c.hidden).order_by(items.c.id).limit(limit))
    return [(lat, lon, title or name) for lat, lon, title, name in rows]


def closures_of(connection: Connection, index: int, now_s: int) -> list[tuple[int, int]]:
    query = select(closures.c.from_s, closures.c.until_s).where(closures.c.item_id == index, closures.c.until_s > now_s)
    return [tuple(row) for row in connection.execute(query.order_by(closures.c.from_s))]


def close_item(connection: Connection, index: int, from_s: int, until_s: int) -> None:
    insert = upsert(connection, closures).values(item_id=index, from_s=from_s, until_s=until_s)
    connection.execute(insert.on_conflict_do_nothing())
    note_items_changed(connection)


def reopen_item(connection: Connection, index: int, from_s: int, until_s: int) -> None:
    connection.execute(delete(closures).filter_by(item_id=index, from_s=from_s, until_s=until_s))
    note_items_changed(connection)
