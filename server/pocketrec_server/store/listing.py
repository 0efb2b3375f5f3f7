"""Pages of events, items and trust, with names in place of numbers."""

import json

from sqlalchemy import select

from pocketrec_server.store import schema
from pocketrec_server.store.database import Connection
from pocketrec_server.store.schema import users
from pocketrec_shared.sync.events import Json


def events(connection: Connection, user: str | None, after_id: int, limit: int, *, latest: bool = False) -> list[Json]:
    event = schema.events.c
    query = select(users.c.name.label("user"), schema.items.c.name.label("item"), event.device_id.label("device"))
    query = query.add_columns(
        *event[("id", "action", "rating", "count", "time_s", "utc_offset_s", "lat", "lon", "context")]
    )
    query = query.select_from(schema.events).join(schema.items, schema.items.c.id == event.item_id)
    query = query.outerjoin(users, users.c.id == event.user_id).where(event.id > after_id)
    if user is not None:
        query = query.where(
            event.user_id == select(users.c.id).where(users.c.name == user).correlate(None).scalar_subquery()
        )
    rows = connection.execute(query.order_by(event.id.desc() if latest else event.id).limit(limit)).mappings()
    return [{**row, "context": json.loads(row["context"] or "{}")} for row in rows]


def items(connection: Connection, name: str | None, offset: int, limit: int) -> list[Json]:
    query = select(schema.items).order_by(schema.items.c.id).offset(offset).limit(limit)
    found: dict[int, Json] = {}
    for row in connection.execute(query if name is None else query.where(schema.items.c.name == name)).mappings():
        item = found[row["id"]] = {**row, "item": row["name"], "closures": []}
        item["tags"] = row["tags"].split("|") if row["tags"] else []
        del item["id"], item["name"]
    closed = select(schema.closures).where(schema.closures.c.item_id.in_(found)).order_by(schema.closures.c.from_s)
    for index, *span in connection.execute(closed):
        found[index]["closures"].append(span)
    return list(found.values())


def trust(connection: Connection, user: str | None, offset: int, limit: int) -> list[Json]:
    edge, other = schema.trust.c, users.alias()
    query = select(users.c.name.label("user"), other.c.name.label("trusted"), edge.weight).select_from(schema.trust)
    query = query.join(users, users.c.id == edge.user_id).join(other, other.c.id == edge.trusted_id)
    query = query.order_by(edge.user_id, edge.trusted_id).offset(offset).limit(limit)
    return [
        dict(row) for row in connection.execute(query if user is None else query.where(users.c.name == user)).mappings()
    ]
