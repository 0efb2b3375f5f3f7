"""The figures on the console's first page."""

from dataclasses import dataclass

from sqlalchemy import BigInteger, ColumnElement, Table, func, literal_column, select

from pocketrec_server.store import schema
from pocketrec_server.store.database import Connection
from pocketrec_server.store.devices import DEVICES, ONLINE_WITHIN_S, Device
from pocketrec_server.store.events import DAY_S


@dataclass(frozen=True)
class Counts:
    imported_events: int
    device_events: int
    users: int
    items: int
    waiting_items: int
    devices: int
    online_devices: int
    #: Not heard from for a week.
    silent_devices: int
    #: Those that report the current model.
    current_devices: int
    quarantined: int


def counts(connection: Connection, now_s: int, model_digest: str | None) -> Counts:
    def count(table: Table, *conditions: ColumnElement[bool]) -> int:
        return connection.execute(select(func.count()).select_from(table).where(*conditions)).scalar_one()

    arrivals, devices = schema.arrivals.c, schema.devices
    imported, sent = connection.execute(select(func.sum(arrivals.imported), func.sum(arrivals.from_devices))).one()
    active, heard_s = devices.c.revoked_s.is_(None), func.coalesce(devices.c.last_seen_s, devices.c.enrolled_s)
    return Counts(
        imported_events=int(imported or 0),
        device_events=int(sent or 0),
        users=count(schema.users),
        items=count(schema.items),
        waiting_items=count(schema.items, schema.items.c.withheld.is_(True)),
        devices=count(devices, active),
        online_devices=count(devices, active, devices.c.last_seen_s > now_s - ONLINE_WITHIN_S),
        silent_devices=count(devices, active, heard_s < now_s - 7 * DAY_S),
        current_devices=count(devices, active, devices.c.running_model == (model_digest or "")),
        quarantined=count(schema.quarantine),
    )


def events_by_day(connection: Connection) -> dict[int, int]:
    """By the number of the UTC day. Unlike the rest, this reads every event."""
    day = (schema.events.c.time_s // literal_column(str(DAY_S), BigInteger)).label("day")
    query = select(day, func.count()).where(schema.events.c.time_s >= 0).group_by("day")
    return dict(connection.execute(query).tuples().all())


def latest_devices(connection: Connection, limit: int) -> list[Device]:
    device = schema.devices.c
    query = DEVICES.where(device.revoked_s.is_(None)).order_by(None)
    query = query.order_by(device.last_seen_s.desc().nulls_last(), device.id).limit(limit)
    return [Device(**row) for row in connection.execute(query).mappings()]
