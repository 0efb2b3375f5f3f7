"""Devices that are the OwnTracks app. They have no certificate, and run no release."""

from sqlalchemy import select, update

from pocketrec_server.store.database import Connection
from pocketrec_server.store.schema import devices, items, trackers
from pocketrec_shared.position import LatLon


def add(
    connection: Connection, device_id: str, user_id: int, name: str | None, password_hash: str, visits: bool, now_s: int
) -> None:
    status = {"app": "owntracks"}
    connection.execute(
        devices.insert().values(id=device_id, user_id=user_id, name=name, enrolled_s=now_s, status=status)
    )
    connection.execute(trackers.insert().values(device_id=device_id, password_hash=password_hash, visits=visits))


def is_known(connection: Connection, device_id: str, password_hash: str) -> bool:
    query = select(trackers.c.device_id).filter_by(device_id=device_id, password_hash=password_hash)
    return connection.scalar(query) is not None


def begin(connection: Connection, device_id: str, now_s: int) -> tuple[bytes | None, bool]:
    """Its memory, and whether its visits are stored. It locks the device's row, so that two requests take turns."""
    connection.execute(update(devices).filter_by(id=device_id).values(last_seen_s=now_s))
    row = connection.execute(select(trackers.c.memory, trackers.c.visits).filter_by(device_id=device_id)).first()
    return (row.memory, row.visits) if row else (None, False)


def remember(connection: Connection, device_id: str, memory: bytes) -> None:
    connection.execute(update(trackers).filter_by(device_id=device_id).values(memory=memory))


def items_between(connection: Connection, south: float, north: float) -> dict[str, LatLon]:
    query = select(items.c.name, items.c.lat, items.c.lon).where(items.c.lat.between(south, north), ~items.c.withheld)
    return {name: (lat, lon) for name, lat, lon in connection.execute(query)}
