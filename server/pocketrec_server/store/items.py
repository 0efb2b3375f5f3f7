"""The operator's say over single items."""

from collections.abc import Iterator, Sequence
from typing import Literal

from sqlalchemy import select, update

from pocketrec_server.store.database import Connection
from pocketrec_server.store.facts import note_items_changed
from pocketrec_server.store.schema import items
from pocketrec_shared.errors import PocketRecError

Flag = Literal["withheld", "hidden", "pick"]


class UnknownItemError(PocketRecError):
    """An id that no import and no device has named."""


def listed_items(connection: Connection, having: Flag | None) -> Iterator[tuple[str, str | None, str | None, str]]:
    """Id, title, category and state, in the catalogue's order."""
    states = {"waiting": items.c.withheld, "hidden": items.c.hidden, "pick": items.c.pick}
    query = select(items.c.name, items.c.title, items.c.category, *states.values()).order_by(items.c.id)
    for name, title, category, *flags in connection.execute(query.where(items.c[having]) if having else query):
        yield name, title, category, ", ".join(state for state, is_set in zip(states, flags, strict=True) if is_set)


def set_flag(connection: Connection, names: Sequence[str], flag: Flag, value: bool) -> None:
    for name in names:
        if not connection.execute(update(items).where(items.c.name == name).values({flag: value})).rowcount:
            raise UnknownItemError(f"there is no item {name!r}: `pocketrec-server items list` shows their ids")
    note_items_changed(connection)
