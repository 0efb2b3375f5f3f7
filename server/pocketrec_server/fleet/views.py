"""Devices and releases as JSON, the same for the commands and the API."""

from dataclasses import asdict

from pocketrec_server.store.database import Connection
from pocketrec_server.store.devices import Device
from pocketrec_server.store.releases import Release
from pocketrec_server.store.rollouts import tally
from pocketrec_shared.sync.events import Json


def device_view(device: Device) -> Json:
    shown = {name: value for name, value in vars(device).items() if name not in ("certificate", "user_id")}
    return shown | {"backlog": device.backlog, "clock_error_s": device.clock_error_s, "faults": device.faults}


def release_view(connection: Connection, release: Release, now_s: int) -> Json:
    internal = ("model_id", "catalogue_id", "last_event_id")
    count = tally(connection, release, now_s)
    failures = [{"device": device, "name": name, "error": error} for device, name, error in count.failures]
    shown = {name: value for name, value in asdict(release).items() if name not in internal}
    return shown | {"tally": vars(count) | {"failures": failures}}
