"""Cheap values that change when large tables do. None means that there is nothing to summarise."""

from typing import Any

from sqlalchemy import func, select

from pocketrec_server.store import facts
from pocketrec_server.store.database import Connection
from pocketrec_server.store.schema import arrivals, events, samples, trust, users

Stamp = tuple[Any, ...] | None


def events_stamp(connection: Connection) -> Stamp:
    parts = (
        select(func.max(events.c.id)),
        select(func.sum(trust.c.weight)),
        select(func.sum(arrivals.c.from_devices)),
        select(func.count()).select_from(users),
    )
    stamp = tuple(map(connection.scalar, parts))
    return None if stamp[:2] == (None, None) else (*stamp, facts.fact(connection, facts.ITEMS_VERSION))


def samples_stamp(connection: Connection) -> Stamp:
    first, last = (connection.scalar(select(end(samples.c.id))) for end in (func.min, func.max))
    return None if last is None else (first, last, connection.scalar(select(func.count()).select_from(users)))
