"""Devices and their invitations."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, select

from pocketrec_server.store.database import Connection
from pocketrec_server.store.schema import devices, invites, users


@dataclass(frozen=True)
class Device:
    id: str
    #: Both are None for a kiosk.
    user_id: int | None
    user: str | None
    name: str | None
    certificate: str
    enrolled_s: int
    revoked_s: int | None
    last_seen_s: int | None
    #: Its last heartbeat, in whatever shape it came.
    status: Mapping[str, Any] | None
    running_model: str | None


@dataclass(frozen=True)
class Invite:
    secret_hash: str
    user_id: int | None
    name: str | None
    expires_s: int
    device_id: str | None


def add_invite(connection: Connection, secret_hash: str, user_id: int | None, name: str | None, expires_s: int) -> None:
    connection.execute(
        invites.insert().values(secret_hash=secret_hash, user_id=user_id, name=name, expires_s=expires_s)
    )


def find_invite(connection: Connection, secret_hash: str) -> Invite | None:
    row = connection.execute(select(invites).where(invites.c.secret_hash == secret_hash)).mappings().first()
    return None if row is None else Invite(**row)


def add_device(connection: Connection, invite: Invite, device_id: str, certificate: str, now_s: int) -> Device:
    """Uses the invitation up."""
    values = {"id": device_id, "user_id": invite.user_id, "name": invite.name, "certificate": certificate}
    connection.execute(devices.insert().values(enrolled_s=now_s, **values))
    connection.execute(invites.update().where(invites.c.secret_hash == invite.secret_hash).values(device_id=device_id))
    return _devices(connection, devices.c.id == device_id)[0]


def active_device(connection: Connection, device_id: str) -> Device | None:
    """None for a device that is revoked or unknown."""
    found = _devices(connection, devices.c.id == device_id, devices.c.revoked_s.is_(None))
    return found[0] if found else None


def all_devices(connection: Connection) -> list[Device]:
    return _devices(connection)


def revoked_ids(connection: Connection) -> set[str]:
    return set(connection.scalars(select(devices.c.id).where(devices.c.revoked_s.is_not(None))))


def revoke(connection: Connection, device_id: str, now_s: int) -> None:
    active = (devices.c.id == device_id) & devices.c.revoked_s.is_(None)
    connection.execute(devices.update().where(active).values(revoked_s=now_s))


def note_status(
    connection: Connection, device_id: str, status: Mapping[str, Any], running_model: str | None, now_s: int
) -> None:
    values = {"status": status, "running_model": running_model, "last_seen_s": now_s}
    connection.execute(devices.update().where(devices.c.id == device_id).values(values))


_DEVICES = (
    select(*devices.c[("id", "user_id")], users.c.name.label("user"), *devices.c[("name", "certificate", "enrolled_s")])
    .add_columns(*devices.c[("revoked_s", "last_seen_s", "status", "running_model")])
    .select_from(devices.outerjoin(users))
    .order_by(devices.c.enrolled_s, devices.c.id)
)


def _devices(connection: Connection, *conditions: ColumnElement[bool]) -> list[Device]:
    return [Device(**row) for row in connection.execute(_DEVICES.where(*conditions)).mappings()]
