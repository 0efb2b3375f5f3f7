"""Opening hours: expanded into intervals on the server, and looked up by the graphs."""

import functools
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from pocketrec_server.learning.dataset import Item
from pocketrec_server.learning.export.builder import Builder
from pocketrec_server.learning.export.value import Value
from pocketrec_shared.release.catalogue import Hours
from pocketrec_shared.runtime import Array

DAY_S = 86_400
DAYS_BACK = 7
DAYS_AHEAD = 90


class Schedule(NamedTuple):
    """Items with equal schedules are open at the same times."""

    rule: str
    timezone: str | None
    #: To about a kilometre: it gives the zone, the country's holidays and the times of the sun.
    position: tuple[float, float] | None


def schedule_of(item: Item) -> Schedule | None:
    """None where the hours, or the zone that they are meant in, are unknown."""
    position = None if item.lat is None or item.lon is None else (round(item.lat, 2), round(item.lon, 2))
    if not item.opening_hours or not (item.timezone or position):
        return None
    return Schedule(item.opening_hours, item.timezone, position)


def hours_arrays(schedules: Sequence[Schedule | None], now_s: int) -> dict[str, Array]:
    """The times at which each schedule is not closed, cut at UTC midnights and sorted by day."""
    first_day = now_s // DAY_S - DAYS_BACK
    days = DAYS_BACK + DAYS_AHEAD + 1
    expanded = [None if schedule is None else _expand(schedule, first_day, days) for schedule in schedules]
    pieces = [np.column_stack([rows, np.full(len(rows), at)]) for at, rows in enumerate(expanded) if rows is not None]
    table = np.concatenate([np.empty((0, 5), np.int64), *pieces])
    day, start, end, state, schedule = table[np.argsort(table[:, 0], kind="stable")].T
    return {
        "hours_first_s": np.array(first_day * DAY_S),
        "hours_day_edge": np.searchsorted(day, np.arange(days + 1)).astype(np.int64),
        "hours_start_s": start.astype(np.int32),
        "hours_end_s": end.astype(np.int32),
        "hours_state": state.astype(np.int32),
        "hours_schedule": schedule.astype(np.int32),
        "schedule_default": np.array([Hours.UNKNOWN if rows is None else Hours.CLOSED for rows in expanded], np.int32),
    }


@functools.lru_cache(maxsize=4096)
def _expand(schedule: Schedule, first_day: int, days: int) -> Array | None:
    """Rows of day, start, end and state, or None for a rule that cannot be parsed."""
    import opening_hours  # Slow to load, and most catalogues have no hours.

    zone = ZoneInfo(schedule.timezone) if schedule.timezone else None
    first_s, rows = first_day * DAY_S, []
    span = [datetime.fromtimestamp(time_s, ZoneInfo("UTC")) for time_s in (first_s, first_s + days * DAY_S)]
    try:
        hours = opening_hours.OpeningHours(schedule.rule, timezone=zone, coords=schedule.position)
    except opening_hours.ParserError:  # type: ignore[attr-defined]  # Its stubs lack the class.
        return None
    for opens, closes, state, _ in hours.intervals(*span):
        if state != opening_hours.State.CLOSED:
            start, end = (int(edge.timestamp()) - first_s for edge in (opens, closes or span[1]))
            code = Hours.OPEN if state == opening_hours.State.OPEN else Hours.UNKNOWN
            rows += [
                (day, max(start - day * DAY_S, 0), min(end - day * DAY_S, DAY_S), code)
                for day in range(max(start // DAY_S, 0), min(-(-end // DAY_S), days))
            ]
    return np.array(rows, np.int64).reshape(-1, 4)


def load_hours(g: Builder) -> dict[str, Value]:
    """How long a time the hours were expanded for, which is none where no item has any."""
    default = g["schedule_default"]
    return {
        "hours_span_s": ((g["hours_day_edge"].size() - 1) * DAY_S * (default.size() > 1).whole()).reshape(),
        "hours_unknown": g.full(default.size(), Hours.UNKNOWN, np.int32),
    }


def hours_now(g: Builder) -> Value:
    """Each schedule's `Hours` at the time of the query: unknown with no time, or outside the expanded days."""
    default, edge = g["schedule_default"], g["hours_day_edge"]
    since_s = g["time_s"] - g["hours_first_s"]

    def look_up() -> Value:
        day = since_s / DAY_S
        first, last, second = edge[day], edge[day + 1], (since_s % DAY_S).to(np.int32)
        start, end, state, schedule = (
            g[f"hours_{name}"].span(first, last) for name in ("start_s", "end_s", "state", "schedule")
        )
        now = (start <= second) & (second < end)
        return default.put(schedule[now], state[now])

    covered = g["has_time"] & (since_s >= 0) & (since_s < g["hours_span_s"])
    return g.when(covered, look_up, lambda: g["hours_unknown"])
