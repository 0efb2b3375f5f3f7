"""Devices."""

from http import HTTPStatus
from typing import Any

from flask import abort

from pocketrec_server.fleet.views import device_view
from pocketrec_server.rights.ledger import revoke_device
from pocketrec_server.store import devices, fleet
from pocketrec_server.web.api.endpoints import Call, Endpoints, Nothing, Shape
from pocketrec_server.web.api.fields import Done, Page, Position, Words
from pocketrec_shared.sync.events import Json

endpoint = Endpoints("devices")


class Device(Shape):
    id: str
    user: str | None
    name: str | None
    group: str | None
    lat: float | None
    lon: float | None
    timezone: str | None
    enrolled_s: int
    revoked_s: int | None
    last_seen_s: int | None
    cloned_s: int | None
    running_release: int | None
    running_model: str | None
    backlog: int | None
    clock_error_s: int | None
    faults: list[str]
    status: dict[str, Any] | None


class DeviceQuery(Page):
    search: Words = ""
    group: Words | None = None
    only: fleet.Only | None = None


class Devices(Shape):
    devices: list[Device]
    total: int


class DeviceChanges(Shape):
    name: Words | None = None
    group: Words | None = None
    at: Position | None = None
    timezone: Words | None = None


@endpoint("GET", "/devices", DeviceQuery, gives=Devices)
def list_devices(call: Call, asked: DeviceQuery) -> Json:
    """List the devices by name. Revoked ones come only with only=revoked."""
    page, total = fleet.device_page(call.connection, call.now_s, **asked.model_dump())
    return {"devices": [device_view(device) for device in page], "total": total}


@endpoint("GET", "/devices/<device>", gives=Device)
def get_device(call: Call, _: Nothing, device: str) -> Json:
    """Describe a device."""
    return device_view(require_device(call, device))


@endpoint("PATCH", "/devices/<device>", DeviceChanges, gives=Device)
def edit_device(call: Call, asked: DeviceChanges, device: str) -> Json:
    """Set a device's name, group, fixed position or time zone. Null takes one away."""
    changes = asked.model_dump(exclude_unset=True)
    devices.edit_device(call.connection, require_device(call, device).id, call.now_s, **changes)
    return device_view(require_device(call, device))


@endpoint("DELETE", "/devices/<device>", gives=Done)
def revoke(call: Call, _: Nothing, device: str) -> Json:
    """Cut a device off for good. What it has sent stays."""
    revoke_device(call.store, require_device(call, device).id, call.now_s)
    return {}


def require_device(call: Call, device_id: str) -> devices.Device:
    if not device_id.isprintable() or (device := devices.find_device(call.connection, device_id)) is None:
        abort(HTTPStatus.NOT_FOUND, f"there is no device {device_id!r}")
    return device
