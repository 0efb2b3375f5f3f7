"""The fleet as a list and a map, each device, and what devices sent that was set aside."""

from functools import partial
from typing import cast, get_args

from flask import Blueprint, g, render_template, url_for
from flask.typing import ResponseReturnValue

from pocketrec_server.rights.ledger import revoke_device
from pocketrec_server.store import devices, fleet, readings, rollouts
from pocketrec_server.store.database import Connection
from pocketrec_server.store.releases import current_release
from pocketrec_server.summaries.sensors import position_in
from pocketrec_server.web.console.forms import done, field, found, paged, position
from pocketrec_server.web.console.maps import Mark, map_view
from pocketrec_server.web.console.services import services

blueprint = Blueprint("devices", __name__)


@blueprint.get("/devices")
def page() -> str:
    only = cast(fleet.Only, field("only")) if field("only") in get_args(fleet.Only) else None
    with services().store.read() as connection:
        find = partial(fleet.device_page, connection, g.now_s, search=field("q"), group=field("group"), only=only)
        return render_template(
            "devices.html",
            devices=paged(lambda offset, limit: find(offset=offset, limit=limit)[0]),
            groups=fleet.groups(connection),
            release=current_release(connection),
        )


@blueprint.get("/devices/map")
def on_a_map() -> str:
    with services().store.read() as connection:
        summary = services().summaries.latest(connection, "sensors")
        sensed, marks = summary.value.positions if summary.value else {}, []
        listed, folder = readings.device_marks(connection), url_for(".page")
        for device_id, name, lat, lon, last_seen_s in listed:
            if at := sensed.get(device_id) if lat is None else (lat, lon):
                tone = "good" if (last_seen_s or 0) > g.now_s - devices.ONLINE_WITHIN_S else "idle"
                marks.append(Mark(at[0], at[1], name or device_id, tone, f"{folder}/{device_id}"))
        view = map_view(connection, marks)
    return render_template("device_map.html", view=view, unplaced=len(listed) - len(marks), summary=summary)


@blueprint.get("/devices/<device_id>")
def device(device_id: str) -> str:
    with services().store.read() as connection:
        one, latest = _device(connection, device_id), readings.latest_readings(connection, device_id)
        places = [position_in(sensor, value) for _, sensor, _, value in latest]
        marks = [Mark(at[0], at[1], "Last sensed position", "good") for at in places if at]
        return render_template(
            "device.html",
            device=one,
            readings=latest,
            offered=None if one.revoked_s else rollouts.release_for(connection, one),
            groups=fleet.groups(connection),
            view=map_view(connection, marks, pick="at"),
            has_quarantined=bool(readings.quarantined(connection, device_id, 0, 1)),
        )


@blueprint.post("/devices/<device_id>")
def edit(device_id: str) -> ResponseReturnValue:
    changes = devices.Changes(name=field("name"), group=field("group"), at=position("at"), timezone=field("timezone"))
    with services().store.write() as connection:
        devices.edit_device(connection, _device(connection, device_id).id, g.now_s, **changes)
    return done(f"Saved device {device_id}")


@blueprint.post("/devices/<device_id>/revoke")
def revoke(device_id: str) -> ResponseReturnValue:
    with services().store.read() as connection:
        _device(connection, device_id)
    revoke_device(services().store, device_id, g.now_s)
    return done(f"Revoked device {device_id}")


@blueprint.post("/devices/<device_id>/not-cloned")
def clear_clone_flag(device_id: str) -> ResponseReturnValue:
    with services().store.write() as connection:
        devices.clear_clone_flag(connection, _device(connection, device_id).id)
    return done(f"Cleared the clone flag of device {device_id}")


@blueprint.get("/quarantine")
def quarantine() -> str:
    with services().store.read() as connection:
        messages = paged(partial(readings.quarantined, connection, field("device") or None))
    return render_template("quarantine.html", messages=messages)


@blueprint.post("/quarantine/clear")
def clear_quarantine() -> ResponseReturnValue:
    with services().store.write() as connection:
        count = readings.clear_quarantine(connection)
    return done(f"Deleted {count:,} quarantined messages")


def _device(connection: Connection, device_id: str) -> devices.Device:
    return found(devices.find_device(connection, device_id), "device")
