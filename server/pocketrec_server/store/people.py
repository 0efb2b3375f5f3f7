"""Reading all that is stored about one person."""

import json
from typing import Any

from sqlalchemy import Select, func, select

from pocketrec_server.store.database import Connection
from pocketrec_server.store.schema import devices, events, items, quarantine, samples, tags, users

#: What would let somebody pose as the device, or means nothing outside the database.
_NOT_EXPORTED = ("user_id", "certificate", "token_hash")


def shares(connection: Connection, user_id: int) -> bool | None:
    chosen: bool | None = connection.scalar(select(users.c.shares).where(users.c.id == user_id))
    return chosen


def record_counts(connection: Connection, user_id: int) -> dict[str, int]:
    return {
        name: connection.execute(select(func.count()).select_from(query.order_by(None).subquery())).scalar_one()
        for name, query in _queries(user_id).items()
    }


def records(connection: Connection, user_id: int) -> dict[str, list[dict[str, Any]]]:
    """Empty fields are left out."""
    found = {
        name: [
            {field: value for field, value in row.items() if value is not None}
            for row in connection.execute(query).mappings()
        ]
        for name, query in _queries(user_id).items()
    }
    for event in found["events"]:
        if "context" in event:
            event["context"] = json.loads(event["context"])
    return found


def _queries(user_id: int) -> dict[str, Select[Any]]:
    own = select(devices.c.id).where(devices.c.user_id == user_id)
    item = items.c.name.label("item")
    told = ("action", "rating", "count", "time_s", "utc_offset_s", "lat", "lon", "context", "device_id")
    return {
        "events": select(item, items.c.title, *events.c[told])
        .select_from(events.join(items, items.c.id == events.c.item_id))
        .where(events.c.user_id == user_id)
        .order_by(events.c.id),
        "samples": select(*samples.c[("device_id", "time_s", "utc_offset_s", "sensor", "value")])
        .where(samples.c.device_id.in_(own))
        .order_by(samples.c.time_s, samples.c.id),
        "tags": select(item, tags.c.tag).select_from(tags.join(items)).where(tags.c.user_id == user_id),
        "devices": select(*(column for column in devices.c if column.name not in _NOT_EXPORTED))
        .where(devices.c.user_id == user_id)
        .order_by(devices.c.enrolled_s),
        "quarantined": select(*quarantine.c[("device_id", "received_s", "reason", "payload")]).where(
            quarantine.c.device_id.in_(own)
        ),
    }
