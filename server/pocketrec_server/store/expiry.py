"""Deleting raw context that has grown old."""

from sqlalchemy import ColumnElement, Delete, Update, delete, func, select, update

from pocketrec_server.store.database import Store
from pocketrec_server.store.schema import devices, events, quarantine, samples

_ROWS_PER_COMMIT = 5000


def expire_before(store: Store, before_s: int) -> dict[str, int]:
    """Counts what went. The rows are found in a snapshot and go in short commits, so devices hardly wait."""
    # A kiosk sends changes alone, so its latest reading of a sensor says what holds today.
    kiosks = select(devices.c.id).where(devices.c.user_id.is_(None))
    latest = select(func.max(samples.c.id)).where(samples.c.device_id.in_(kiosks))
    standing = samples.c.id.in_(latest.group_by(samples.c.device_id, samples.c.sensor))
    personal = events.c.device_id.is_not(None) & events.c.user_id.is_not(None) & events.c.lat.is_not(None)
    sweeps: dict[str, tuple[Delete | Update, ColumnElement[bool]]] = {
        "samples": (delete(samples), (samples.c.time_s < before_s) & ~standing),
        "positions": (update(events).values(lat=None, lon=None), personal & (events.c.time_s < before_s)),
        "quarantined": (delete(quarantine), quarantine.c.received_s < before_s),
    }
    counts = dict.fromkeys(sweeps, 0)
    for name, (statement, old) in sweeps.items():
        key = statement.table.c.id
        with store.read() as snapshot:
            for ids in snapshot.scalars(select(key).where(old)).partitions(_ROWS_PER_COMMIT):
                with store.write() as connection:
                    counts[name] += connection.execute(statement.where(key.in_(ids))).rowcount
    return counts
