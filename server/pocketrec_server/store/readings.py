"""What devices have sent besides events: their sensors' readings, and what was set aside."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row, delete, func, select

from pocketrec_server.store.database import Connection
from pocketrec_server.store.schema import devices, quarantine, samples


def latest_readings(connection: Connection, device_id: str | None = None) -> list[tuple[str, str, int, Any]]:
    """Device, sensor, time and value of the last that arrived from each sensor, of one device or of all."""
    last = select(func.max(samples.c.id)).group_by(samples.c.device_id, samples.c.sensor)
    last = last if device_id is None else last.where(samples.c.device_id == device_id)
    query = select(samples.c.device_id, samples.c.sensor, samples.c.time_s, samples.c.value)
    return [tuple(row) for row in connection.execute(query.where(samples.c.id.in_(last)).order_by(samples.c.sensor))]


def recent_readings(connection: Connection, sensor: str, limit: int) -> list[tuple[str, Any]]:
    query = select(samples.c.device_id, samples.c.value).where(samples.c.sensor == sensor)
    return [tuple(row) for row in connection.execute(query.order_by(samples.c.id.desc()).limit(limit))]


def quarantined(connection: Connection, device_id: str | None, offset: int, limit: int) -> Sequence[Row[Any]]:
    """The newest first, with `device_name`."""
    query = select(quarantine, devices.c.name.label("device_name")).join(devices).order_by(quarantine.c.id.desc())
    query = query if device_id is None else query.where(quarantine.c.device_id == device_id)
    return connection.execute(query.offset(offset).limit(limit)).all()


def clear_quarantine(connection: Connection) -> int:
    return connection.execute(delete(quarantine)).rowcount


def device_marks(connection: Connection, limit: int | None = None) -> Sequence[Any]:
    """Id, name, fixed position and last contact of every active device: all that a map needs."""
    query = select(*devices.c[("id", "name", "lat", "lon", "last_seen_s")]).where(devices.c.revoked_s.is_(None))
    return connection.execute(query.limit(limit)).all()
