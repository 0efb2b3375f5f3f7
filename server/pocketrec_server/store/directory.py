"""People as the console finds and shows them. Events are read through the index of their user."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row, func, select

from pocketrec_server.store.database import Connection
from pocketrec_server.store.schema import devices, events, items, trust, users
from pocketrec_server.store.searching import has_words
from pocketrec_server.store.trust import SHARED


def find_people(connection: Connection, text: str, offset: int, limit: int) -> Sequence[Row[Any]]:
    """By name, with their counts of `events`, `devices` and people whom they trust (`trusts`)."""
    page = select(users.c.id).where(has_words(text, users.c.name)).order_by(users.c.name).offset(offset).limit(limit)
    return people_numbered(connection, list(connection.scalars(page)))


def first_names(connection: Connection, limit: int) -> list[str]:
    return list(connection.scalars(select(users.c.name).order_by(users.c.name).limit(limit)))


def people_numbered(connection: Connection, user_ids: Sequence[int]) -> list[Row[Any]]:
    """In the order given, without those who no longer exist."""
    counts = {
        "events": select(func.count()).where(events.c.user_id == users.c.id),
        "devices": select(func.count()).where(devices.c.user_id == users.c.id, devices.c.revoked_s.is_(None)),
        "trusts": select(func.count()).where(trust.c.user_id == users.c.id),
    }
    query = select(users, *(count.scalar_subquery().label(name) for name, count in counts.items()))
    found = {row.id: row for row in connection.execute(query.where(users.c.id.in_(user_ids)))}
    return [found[user_id] for user_id in user_ids if user_id in found]


def history(connection: Connection, user_id: int, offset: int, limit: int) -> Sequence[Row[Any]]:
    """The last to arrive comes first. Each has its `item` and `title`."""
    query = select(events, items.c.name.label("item"), items.c.title).join(items, items.c.id == events.c.item_id)
    query = query.where(events.c.user_id == user_id).order_by(events.c.id.desc())
    return connection.execute(query.offset(offset).limit(limit)).all()


def trust_edges(connection: Connection, user_id: int, *, outgoing: bool, limit: int) -> Sequence[Row[Any]]:
    """With the other person's `other_id` and `name`, and whether the edge is `shared`."""
    own, other = (trust.c.user_id, trust.c.trusted_id) if outgoing else (trust.c.trusted_id, trust.c.user_id)
    shown = users.alias()
    query = select(trust, other.label("other_id"), shown.c.name, SHARED.label("shared")).where(own == user_id)
    query = query.join_from(trust, shown, shown.c.id == other).join(users, users.c.id == trust.c.trusted_id)
    return connection.execute(query.order_by(shown.c.name).limit(limit)).all()


def devices_of(connection: Connection, user_id: int) -> Sequence[Row[Any]]:
    query = select(*devices.c[("id", "name", "last_seen_s", "revoked_s")]).where(devices.c.user_id == user_id)
    return connection.execute(query.order_by(devices.c.enrolled_s.desc())).all()


def has_trust(connection: Connection) -> bool:
    return connection.scalar(select(trust.c.user_id).limit(1)) is not None
