"""What the server makes of a device's heartbeat: the release that it runs or failed to, and whether it has a twin."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sqlalchemy import bindparam, select

from pocketrec_server.store import releases, rollouts, schema
from pocketrec_server.store.database import Connection
from pocketrec_server.store.devices import IS_DEVICE, Device, update_device
from pocketrec_shared.sync.events import MAX_NAME_CHARS, text

_KEPT_BOOTS = 8
_MAX_ERROR_CHARS = 1000
_BOOTS = select(schema.devices.c.boots).where(IS_DEVICE)
_RELEASES_OF = select(schema.releases.c.id).join(schema.models).where(schema.models.c.digest == bindparam("model"))


def note_status(connection: Connection, device: Device, status: Mapping[str, Any], now_s: int) -> None:
    model, failure = _model_in(status, "release"), status.get("release_failed")
    failed_model = _model_in(status, "release_failed")
    values = {"status": status, "running_model": model, "last_seen_s": now_s, "edited_s": None}
    # Two trainings on equal data give equal files. Only then, or on a failure, does it matter what is on offer.
    same = connection.scalars(_RELEASES_OF, {"model": model}).all() if model else []
    offered = rollouts.release_for(connection, device) if len(same) > 1 or failed_model else None
    if offered and offered.model.digest == model:
        values["running_release"] = offered.id
    elif model != device.running_model or len(same) == 1:
        values["running_release"] = max(same, default=None)
    values["troubled"] = bool(replace(device, status=status).faults)
    update_device(connection, device.id, values | _boots(connection, device, status, now_s))

    # With the model that it runs anyway, the fault is the catalogue's. And a failure from before an operator's latest
    # step is about to be tried again.
    if offered and isinstance(failure, dict) and model != failed_model == offered.model.digest:
        offer = releases.release_on_offer(connection)
        if failure.get("offer", offer) == offer:
            error = ascii(str(status.get("release_error") or "it failed its test"))[1:-1][:_MAX_ERROR_CHARS]
            rollouts.note_failure(connection, device.id, offered, error, now_s)


def _model_in(status: Mapping[str, Any], name: str) -> str | None:
    parts = status.get(name)
    return text(parts.get("model"), "the model's hash", MAX_NAME_CHARS) if isinstance(parts, dict) else None


def _boots(connection: Connection, device: Device, status: Mapping[str, Any], now_s: int) -> dict[str, Any]:
    """One machine never returns to an earlier boot. If this one does, two machines run on copies of one card."""
    if status.get("boot") is None:
        return {}
    boot = text(status["boot"], "the boot", MAX_NAME_CHARS)
    boots = connection.scalar(_BOOTS, {"device": device.id}) or []
    if boots[-1:] == [boot]:
        return {}
    latest = {"boots": [*(other for other in boots if other != boot), boot][-_KEPT_BOOTS:]}
    return latest | ({"cloned_s": now_s} if boot in boots else {})
