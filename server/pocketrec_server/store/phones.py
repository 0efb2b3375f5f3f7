"""Devices that show a token instead of a certificate."""

from sqlalchemy import select

from pocketrec_server.store.database import Connection
from pocketrec_server.store.devices import Device, active_device
from pocketrec_server.store.schema import devices


def set_token(connection: Connection, device_id: str, token_hash: str) -> None:
    connection.execute(devices.update().where(devices.c.id == device_id).values(token_hash=token_hash))


def token_holder(connection: Connection, token_hash: str) -> Device | None:
    """None for a token that is revoked or unknown."""
    device_id = connection.scalar(select(devices.c.id).where(devices.c.token_hash == token_hash))
    return None if device_id is None else active_device(connection, device_id)


def is_taken(connection: Connection, token_hash: str) -> bool:
    return connection.scalar(select(devices.c.id).where(devices.c.token_hash == token_hash)) is not None
