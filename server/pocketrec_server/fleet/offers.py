"""What a device is told to run."""

from dataclasses import asdict

from pocketrec_server.store.database import Connection
from pocketrec_server.store.devices import Device
from pocketrec_server.store.releases import profile_of
from pocketrec_server.store.rollouts import release_for
from pocketrec_shared.sync.events import Json


def manifest(connection: Connection, device: Device) -> Json:
    if (release := release_for(connection, device)) is None:
        return {"release": None, "trained_s": None, "parts": {}, "assigned": assigned(device)}
    profile = profile_of(connection, release, device.user_id)
    parts = {"model": release.model, "catalogue": release.catalogue, "profile": profile}
    return {
        "release": release.id,
        "trained_s": release.trained_s,
        "parts": {kind: asdict(part) for kind, part in parts.items() if part is not None},
        "assigned": assigned(device),
    }


def assigned(device: Device) -> Json:
    """What the operator has set for the device to use."""
    at = None if device.lat is None else [device.lat, device.lon]
    return {"name": device.name, "at": at, "timezone": device.timezone}
