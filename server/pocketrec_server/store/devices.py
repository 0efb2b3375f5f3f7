"""Devices and their invitations."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypedDict, Unpack

from sqlalchemy import ColumnElement, bindparam, select

from pocketrec_server.store.database import Connection
from pocketrec_server.store.ledger import Kind, subjects
from pocketrec_server.store.releases import note_offer_changed, trial_release
from pocketrec_server.store.schema import devices, invites, users
from pocketrec_server.timezones import iana_name
from pocketrec_shared.errors import PocketRecError
from pocketrec_shared.position import LatLon, is_position
from pocketrec_shared.sync.events import MAX_VALUE_CHARS, text

#: A running agent reports every two minutes.
ONLINE_WITHIN_S = 300
_CLOCK_TOLERANCE_S = 120


class DeviceError(PocketRecError):
    """A device that is not there, or a value that it cannot have."""


class Changes(TypedDict, total=False):
    name: str | None
    group: str | None
    at: LatLon | None
    timezone: str | None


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
    #: The number of that model's release.
    running_release: int | None = None
    group: str | None = None
    lat: float | None = None
    lon: float | None = None
    timezone: str | None = None
    #: When two machines were last seen to use its identity.
    cloned_s: int | None = None

    @property
    def backlog(self) -> int | None:
        """How many events waited on it at its last heartbeat."""
        return _whole((self.status or {}).get("queued"))

    @property
    def clock_error_s(self) -> int | None:
        """Positive where its clock is ahead."""
        return _whole((self.status or {}).get("clock_error_s"))

    @property
    def faults(self) -> list[str]:
        """What its last heartbeat says is wrong, in words."""
        status = self.status or {}
        sensors, dropped = (
            found if isinstance(found := status.get(name), dict) else {} for name in ("faults", "dropped")
        )
        faults = [str(status["release_error"])] if status.get("release_error") else []
        faults += [f"{sensor}: {reason}" for sensor, reason in sensors.items()]
        if lost := _whole(dropped.get("feedback")):
            faults.append(f"its outbox was full, and dropped {lost:,} events")
        if abs(error_s := self.clock_error_s or 0) > _CLOCK_TOLERANCE_S:
            faults.append(f"its clock is {abs(error_s) // 60:,} minutes {'ahead' if error_s > 0 else 'behind'}")
        return faults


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
    row = connection.execute(_ACTIVE, {"device": device_id}).mappings().first()
    return None if row is None else Device(**row)


def update_device(connection: Connection, device_id: str, values: Mapping[str, Any]) -> None:
    """This also locks the device's row, so that two workers take turns over it."""
    connection.execute(_UPDATE, {"device": device_id, **values})


def find_device(connection: Connection, device_id: str) -> Device | None:
    return next(iter(_devices(connection, devices.c.id == device_id)), None)


def all_devices(connection: Connection) -> list[Device]:
    return _devices(connection)


def revoked_ids(connection: Connection) -> set[str]:
    """Those of erased people too."""
    revoked = set(connection.scalars(select(devices.c.id).where(devices.c.revoked_s.is_not(None))))
    return revoked | subjects(connection, Kind.ERASED_DEVICE)


def revoke(connection: Connection, device_id: str, now_s: int) -> None:
    active = (devices.c.id == device_id) & devices.c.revoked_s.is_(None)
    connection.execute(devices.update().where(active).values(revoked_s=now_s))


def edit_device(connection: Connection, device_id: str, now_s: int, **changes: Unpack[Changes]) -> None:
    """What is not named stays as it is. None, or empty text, takes a value away."""
    values: dict[str, Any] = {"edited_s": now_s}
    for name in ("name", "group", "timezone"):
        if name in changes:
            stated = str(changes.get(name) or "").strip()
            values[name] = text(stated, f"a device's {name}", MAX_VALUE_CHARS) if stated else None
    if zone := values.get("timezone"):
        values["timezone"] = iana_name(zone)
        if values["timezone"] is None:
            raise DeviceError(f"there is no time zone {zone!r}: give a name such as Europe/Helsinki")
    if "at" in changes:
        if (at := changes["at"]) and not is_position(*at):
            raise DeviceError(f"{at[0]},{at[1]} is no position: give the latitude and the longitude in degrees")
        values["lat"], values["lon"] = at or (None, None)
    if (before := find_device(connection, device_id)) is None:
        raise DeviceError(f"there is no device {device_id!r}")
    connection.execute(devices.update().where(devices.c.id == device_id).values(values))
    if values.get("group", before.group) != before.group and trial_release(connection):
        note_offer_changed(connection)


def clear_clone_flag(connection: Connection, device_id: str) -> None:
    connection.execute(devices.update().where(devices.c.id == device_id).values(cloned_s=None, boots=None))


def edited_since(connection: Connection, since_s: int) -> list[str]:
    """The devices that have not been heard from since an edit."""
    return list(connection.scalars(select(devices.c.id).where(devices.c.edited_s >= since_s)))


DEVICES = (
    select(*devices.c[("id", "user_id")], users.c.name.label("user"), *devices.c[("name", "certificate", "enrolled_s")])
    .add_columns(*devices.c[("revoked_s", "last_seen_s", "status", "running_model", "running_release")])
    .add_columns(*devices.c[("group", "lat", "lon", "timezone", "cloned_s")])
    .select_from(devices.outerjoin(users))
    .order_by(devices.c.enrolled_s, devices.c.id)
)
# Every message of a device runs these, and building a statement takes longer than running it.
IS_DEVICE = devices.c.id == bindparam("device")
_ACTIVE = DEVICES.where(IS_DEVICE, devices.c.revoked_s.is_(None))
_UPDATE = devices.update().where(IS_DEVICE)


def _whole(value: object) -> int | None:
    return value if type(value) is int and abs(value) < 2**53 else None


def _devices(connection: Connection, *conditions: ColumnElement[bool]) -> list[Device]:
    return [Device(**row) for row in connection.execute(DEVICES.where(*conditions)).mappings()]
