"""Seeing, exporting and erasing one person's data."""

import json
from typing import Any

from pocketrec_server.rights.errors import RightsError
from pocketrec_server.rights.family import circle_in, number_of
from pocketrec_server.rights.ledger import ledger_lock, record, revoke_device
from pocketrec_server.store import devices, erasure, ledger, people
from pocketrec_server.store.database import Store
from pocketrec_server.store.ledger import Entry, Kind, fingerprint
from pocketrec_shared.sync.standing import Standing

EXPORT_VERSION = 1


def summary(store: Store, user: str) -> dict[str, Any]:
    with store.read() as connection:
        user_id = number_of(connection, user)
        return {"user": user, "shares": people.shares(connection, user_id)} | people.record_counts(connection, user_id)


def export_person(store: Store, user: str) -> bytes:
    """One JSON document, from one snapshot."""
    with store.read() as connection:
        user_id = number_of(connection, user)
        document = {"version": EXPORT_VERSION, "user": user, "shares": people.shares(connection, user_id)}
        document |= circle_in(connection, user) | people.records(connection, user_id)
    return json.dumps(document, ensure_ascii=False).encode() + b"\n"


def erase_person(store: Store, user: str, now_s: int) -> None:
    """In one commit. It marks every model as due to be replaced, which `serve` sees to."""
    with ledger_lock(store.data_dir):
        with store.read() as connection:
            device_ids = erasure.device_ids(connection, number_of(connection, user))
        theirs = [Entry(Kind.ERASED_DEVICE, device_id, now_s) for device_id in device_ids]
        record(store, [Entry(Kind.ERASED, fingerprint(user), now_s), *theirs])


def readmit(store: Store, user: str, now_s: int) -> None:
    """Lets imports name an erased id again, as for somebody who has come back, or another who has the same id."""
    with store.read() as connection:
        erasures = [entry for entry in ledger.erasures_in_force(connection) if entry.subject == fingerprint(user)]
    if not erasures:
        raise RightsError(f"{user!r} is not among the erased")
    record(store, [Entry(Kind.READMITTED, entry.id, now_s) for entry in erasures])


def settle_standing(store: Store, device_id: str, remembered: object, now_s: int) -> Standing:
    """A device may remember what a restored server has lost. It is believed, for it could ask for the same today."""
    with store.read() as connection:
        device = devices.active_device(connection, device_id)
    if device and device.user is not None and remembered == Standing.ERASED:
        erase_person(store, device.user, now_s)
    elif device and remembered == Standing.REVOKED:
        revoke_device(store, device_id, now_s)
    with store.read() as connection:
        return ledger.standing(connection, device_id)
