"""What no restore may undo, as far as this database has applied it. `rights.ledger` keeps the copy beside it."""

import hashlib
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from enum import StrEnum

from sqlalchemy import select

from pocketrec_server.store.database import Connection
from pocketrec_server.store.schema import devices, ledger
from pocketrec_shared.sync.standing import Standing


class Kind(StrEnum):
    #: The subject is the `fingerprint` of the person's id.
    ERASED = "erased"
    #: The id of an erased person's device.
    ERASED_DEVICE = "erased_device"
    #: The id of an entry of the kind `ERASED`, after which that person's id may be imported again.
    READMITTED = "readmitted"
    #: A device's id.
    REVOKED = "revoked"
    #: The `pair` of the one who trusted and the one who was trusted.
    TRUST_ENDED = "trust_ended"


@dataclass(frozen=True)
class Entry:
    kind: str
    subject: str
    time_s: int
    id: str = field(default_factory=lambda: secrets.token_hex(8))


def fingerprint(user: str) -> str:
    """It recognises an id that comes again, and lists none."""
    return hashlib.sha256(b"pocketrec person\0" + user.encode(errors="replace")).hexdigest()[:32]


def pair(user: str, trusted: str) -> str:
    return f"{fingerprint(user)} {fingerprint(trusted)}"


def entries(connection: Connection) -> list[Entry]:
    return [Entry(**row) for row in connection.execute(select(ledger).order_by(ledger.c.time_s)).mappings()]


def add_entries(connection: Connection, new: Sequence[Entry]) -> None:
    connection.execute(ledger.insert(), [asdict(entry) for entry in new])


def subjects(connection: Connection, kind: Kind) -> set[str]:
    return set(connection.scalars(select(ledger.c.subject).where(ledger.c.kind == kind)))


def erasures_in_force(connection: Connection) -> list[Entry]:
    lifted = select(ledger.c.subject).where(ledger.c.kind == Kind.READMITTED)
    query = select(ledger).where(ledger.c.kind == Kind.ERASED, ledger.c.id.not_in(lifted))
    return [Entry(**row) for row in connection.execute(query).mappings()]


def erased_among(connection: Connection, users: Iterable[str]) -> set[str]:
    """Those whose rows must not be taken from a file or the API."""
    erased = {entry.subject for entry in erasures_in_force(connection)}
    return {user for user in users if fingerprint(user) in erased} if erased else set()


def was_erased(connection: Connection, previous: object) -> bool:
    """For a device that joins again, and says which it was: whether what it holds is an erased person's."""
    return isinstance(previous, str) and previous in subjects(connection, Kind.ERASED_DEVICE)


def standing(connection: Connection, device_id: str) -> Standing:
    if row := connection.execute(select(devices.c.revoked_s).where(devices.c.id == device_id)).first():
        return Standing.ACTIVE if row.revoked_s is None else Standing.REVOKED
    kinds = set(connection.scalars(select(ledger.c.kind).where(ledger.c.subject == device_id)))
    if Kind.ERASED_DEVICE in kinds:
        return Standing.ERASED
    return Standing.REVOKED if Kind.REVOKED in kinds else Standing.UNKNOWN
