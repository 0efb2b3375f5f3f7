"""Events per day, by their own time."""

import time

from pocketrec_server.store.database import Connection
from pocketrec_server.store.events import DAY_S
from pocketrec_server.store.overview import events_by_day

DAYS = 60


def summarise(connection: Connection) -> dict[int, int] | None:
    """By the Unix time at which each UTC day began. They end today or, where all events are older, with the last."""
    today = int(time.time()) // DAY_S
    if not (counts := {day: count for day, count in events_by_day(connection).items() if day <= today}):
        return None
    last = today if max(counts) > today - DAYS else max(counts)
    return {day * DAY_S: counts.get(day, 0) for day in range(last - DAYS + 1, last + 1)}
