"""Single named values."""

import secrets

from sqlalchemy import bindparam, select

from pocketrec_server.store.database import Connection, upsert
from pocketrec_server.store.schema import facts

#: Another random text whenever something that the catalogue holds has changed.
ITEMS_VERSION = "items_version"
#: What the current catalogue was built from: see `jobs.staleness.catalogue_stamp`.
CATALOGUE_STAMP = "catalogue_stamp"
#: Another random text whenever somebody has withdrawn data that a model may hold.
WITHDRAWALS = "withdrawals"
COOKIE_KEY = "cookie_key"

_VALUE = select(facts.c.value).where(facts.c.name == bindparam("name"))


def fact(connection: Connection, name: str) -> str | None:
    value: str | None = connection.scalar(_VALUE, {"name": name})
    return value


def set_fact(connection: Connection, name: str, value: str) -> None:
    insert = upsert(connection, facts).values(name=name, value=value)
    connection.execute(insert.on_conflict_do_update(index_elements=["name"], set_={"value": value}))


def note_items_changed(connection: Connection) -> None:
    set_fact(connection, ITEMS_VERSION, secrets.token_hex(8))
