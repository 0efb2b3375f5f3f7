"""The figures on the console's first page. None of these queries reads the events."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Table, func, select

from pocketrec_server.store import schema
from pocketrec_server.store.database import Connection
from pocketrec_server.store.events import DAY_S

#: A running agent reports every two minutes.
ONLINE_WITHIN_S = 300


@dataclass(frozen=True)
class Counts:
    imported_events: int
    device_events: int
    users: int
    items: int
    waiting_items: int
    devices: int
    online_devices: int
    #: Those that report the current model.
    current_devices: int
    quarantined: int


@dataclass(frozen=True)
class DeviceLine:
    id: str
    name: str | None
    user: str | None
    last_seen_s: int | None
    running_model: str | None
    #: Whatever the device sent.
    status: Any


def counts(connection: Connection, now_s: int, model_digest: str | None) -> Counts:
    def count(table: Table, *conditions: ColumnElement[bool]) -> int:
        return connection.execute(select(func.count()).select_from(table).where(*conditions)).scalar_one()

    arrivals, devices = schema.arrivals.c, schema.devices
    imported, sent = connection.execute(select(func.sum(arrivals.imported), func.sum(arrivals.from_devices))).one()
    active = devices.c.revoked_s.is_(None)
    return Counts(
        imported_events=int(imported or 0),
        device_events=int(sent or 0),
        users=count(schema.users),
        items=count(schema.items),
        waiting_items=count(schema.items, schema.items.c.withheld.is_(True)),
        devices=count(devices, active),
        online_devices=count(devices, active, devices.c.last_seen_s > now_s - ONLINE_WITHIN_S),
        current_devices=count(devices, active, devices.c.running_model == (model_digest or "")),
        quarantined=count(schema.quarantine),
    )


def device_events_by_day(connection: Connection, now_s: int, days: int) -> dict[int, int]:
    """How many arrived on each of the last UTC days, by the Unix time at which it began."""
    arrivals, first = schema.arrivals.c, now_s // DAY_S - days + 1
    rows = connection.execute(select(arrivals.day, arrivals.from_devices).where(arrivals.day >= first))
    found = {row.day: row.from_devices for row in rows}
    # An undo is taken off the day on which it arrives, which may have had no events.
    return {day * DAY_S: max(found.get(day, 0), 0) for day in range(first, first + days)}


def latest_devices(connection: Connection, limit: int) -> list[DeviceLine]:
    device = schema.devices.c
    query = select(device.id, device.name, schema.users.c.name, device.last_seen_s, device.running_model, device.status)
    query = query.select_from(schema.devices.outerjoin(schema.users)).where(device.revoked_s.is_(None))
    query = query.order_by(device.last_seen_s.desc().nulls_last(), device.id).limit(limit)
    return [DeviceLine(*row) for row in connection.execute(query)]
