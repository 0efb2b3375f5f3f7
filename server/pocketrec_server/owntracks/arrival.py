"""Storing what one message of the app comes to."""

import json
from datetime import datetime

import numpy as np

from pocketrec_server.hashing import secret_hash
from pocketrec_server.owntracks import memory
from pocketrec_server.owntracks.messages import Report, read_regions, read_report
from pocketrec_server.owntracks.tracker import Tracker
from pocketrec_server.store import devices, trackers
from pocketrec_server.store.database import Connection, Store
from pocketrec_server.store.devices import Device
from pocketrec_server.store.ingest import received_up_to, store_batch
from pocketrec_server.timezones import zone_at
from pocketrec_shared.actions import Action
from pocketrec_shared.sync.errors import RefusedError
from pocketrec_shared.sync.events import Event, FeedbackEvent, SampleEvent, to_json
from pocketrec_shared.sync.messages import Batch
from pocketrec_shared.visits import MIN_DWELL_S, claim_visit

_OUTBOX = "owntracks"
#: About a kilometre: far more than a visit allows.
_NEARBY_DEGREES = 0.01


def receive(store: Store, device_id: str, password: str, body: bytes, now_s: int) -> None:
    """RefusedError for a wrong password or a revoked device. A body that is of no use is no error."""
    with store.read() as connection:  # A stranger's request takes no turn at writing.
        _require_device(connection, device_id, password)
    try:
        message = dict(json.loads(body))
    except RecursionError, TypeError, ValueError:
        message = {}
    report = read_report(message, now_s)
    with store.write() as connection:
        sealed, wants_visits = trackers.begin(connection, device_id, now_s)
        device = _require_device(connection, device_id, password)
        tracker = memory.unseal(sealed, password)
        if message.get("_type") in ("waypoint", "waypoints"):
            tracker.learn_regions(read_regions(message), all_of_them=message["_type"] == "waypoints")
        elif report is not None:
            _store_report(connection, device, tracker, report, wants_visits, now_s)
        trackers.remember(connection, device_id, memory.seal(tracker, password))


def _require_device(connection: Connection, device_id: str, password: str) -> Device:
    known = (
        device_id.isascii() and device_id.isalnum() and trackers.is_known(connection, device_id, secret_hash(password))
    )
    if not known or (device := devices.active_device(connection, device_id)) is None:
        raise RefusedError("the user name or the password is wrong, or this device was revoked")
    return device


def _store_report(
    connection: Connection, device: Device, tracker: Tracker, report: Report, wants_visits: bool, now_s: int
) -> None:
    offset_s = _utc_offset_s(device, report)
    samples = tracker.take(report, offset_s)
    first = received_up_to(connection, device, _OUTBOX) + 1
    events: list[Event] = [
        SampleEvent(seq, report.time_s, offset_s, sensor, to_json(reading))
        for seq, (sensor, reading) in enumerate(samples.items(), first)
    ]
    if wants_visits and (item := _visited_item(connection, tracker)):
        # As on an agent it has no position: the item's own says nothing of how far the person goes for it.
        context = (("device", "phone"), *([("network", report.network)] if report.network else []))
        seq = first + len(events)
        events.append(FeedbackEvent(seq, report.time_s, offset_s, item, Action.VISIT, None, None, None, context))
    if events:
        store_batch(connection, device, Batch(_OUTBOX, first, events[-1].seq, []), events, [], now_s)


def _visited_item(connection: Connection, tracker: Tracker) -> str | None:
    stay = tracker.whereabouts.stay
    if tracker.where is None or stay is None or stay.centre is None or stay.visited or stay.dwell_s < MIN_DWELL_S:
        return None
    nearby = trackers.items_between(
        connection, stay.centre.at[0] - _NEARBY_DEGREES, stay.centre.at[0] + _NEARBY_DEGREES
    )
    lat, lon = np.array(list(nearby.values()), float).reshape(-1, 2).T
    index = claim_visit(stay, tracker.where.place, lat, lon)
    return None if index is None else list(nearby)[index]


def _utc_offset_s(device: Device, report: Report) -> int:
    """The app tells no time zone, so it is the one that the operator set, or else that of the position."""
    offset = datetime.fromtimestamp(report.time_s, zone_at(report.fix.at, device.timezone)).utcoffset()
    return int(offset.total_seconds()) if offset else 0
