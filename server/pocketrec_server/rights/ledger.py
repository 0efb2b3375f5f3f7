"""Erasures, revocations and ended trust are written to a file beside the database first, and then applied.

The database notes which entries it has applied. One that was put back to an earlier state catches up from the file.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from filelock import BaseFileLock, FileLock

from pocketrec_server.rights import uploads
from pocketrec_server.rights.errors import RightsError
from pocketrec_server.store import devices, erasure, ledger, trust
from pocketrec_server.store.database import Connection, Store, take_turn
from pocketrec_server.store.ledger import Entry, Kind, fingerprint
from pocketrec_shared.files import write_atomically

FILE = "ledger.json"
VERSION = 1


def ledger_lock(data_dir: Path) -> BaseFileLock:
    """Its holder may take it again."""
    return FileLock(data_dir / "ledger.lock", mode=0o600, is_singleton=True)


def revoke_device(store: Store, device_id: str, now_s: int) -> None:
    record(store, [Entry(Kind.REVOKED, device_id, now_s)])


def record(store: Store, new: Sequence[Entry] = ()) -> None:
    """Adds the entries, and brings the file and the database level with each other."""
    path = store.data_dir / FILE
    with ledger_lock(store.data_dir):
        with store.read() as connection:
            applied = ledger.entries(connection)
        written = read_entries(path)
        everything = list({entry.id: entry for entry in (*applied, *written, *new)}.values())
        if len(everything) > len(written):
            content = {"version": VERSION, "entries": [asdict(entry) for entry in everything]}
            write_atomically(path, json.dumps(content, indent=1).encode())
        due = everything[len(applied) :]
        if erases := any(entry.kind == Kind.ERASED for entry in due):
            uploads.remove(store.data_dir)  # First, so that a crash leaves it to be done again.
        if due:
            with store.write() as connection:
                _apply(connection, due)
    if erases:
        store.clear_log()


def read_entries(path: Path) -> list[Entry]:
    try:
        saved = json.loads(path.read_bytes())
        if saved["version"] > VERSION:
            raise RightsError(f"a newer PocketRec wrote {path}: upgrade this one")
        return [Entry(**entry) for entry in saved["entries"]]
    except FileNotFoundError:
        return []
    except (LookupError, TypeError, ValueError) as error:
        raise RightsError(f"{path} is damaged: move it away, and it is written again from the database") from error


def _apply(connection: Connection, due: Sequence[Entry]) -> None:
    take_turn(connection)
    names_people = any(entry.kind in (Kind.ERASED, Kind.TRUST_ENDED) for entry in due)
    users = erasure.all_users(connection) if names_people else {}
    numbers = {fingerprint(name): number for name, number in users.items()}
    for entry in due:
        match entry.kind, [numbers.get(subject) for subject in entry.subject.split()]:
            case Kind.ERASED, [int(user_id)]:
                erasure.delete_person(connection, user_id, entry.time_s)
            case Kind.TRUST_ENDED, [int(user_id), int(trusted_id)]:
                trust.drop_edge(connection, user_id, trusted_id)
            case Kind.REVOKED, _:
                devices.revoke(connection, entry.subject, entry.time_s)
    ledger.add_entries(connection, due)
