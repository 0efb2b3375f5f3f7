"""The moment of a list or of feedback: what was sensed, overruled by what the caller states."""

import time
from collections.abc import Mapping
from datetime import datetime
from zoneinfo import ZoneInfo

from pocketrec_agent.sensing.current import Situation
from pocketrec_agent.sensing.settings import utc_offset_s
from pocketrec_shared.context import full_context, normal
from pocketrec_shared.errors import QueryError
from pocketrec_shared.position import is_position
from pocketrec_shared.ranking.query import MAX_TIME_S, Moment
from pocketrec_shared.release.catalogue import Catalogue

Position = tuple[float, float]
#: A datetime, ISO 8601 text or Unix seconds.
Time = datetime | str | float
Context = Mapping[str, str | None]
_FROM_POSITION = ("place", "activity")


def stated_moment(
    situation: Situation,
    at: Position | None = None,
    when: Time | None = None,
    context: Context | None = None,
    places: Catalogue | None = None,
) -> Moment:
    """An empty or None context value takes a sensed one away. A stated position has the zone of the `places` there."""
    now_s = time.time()
    sensed, zone = situation.sensed(now_s), situation.settings.timezone
    names = dict(sensed.context)
    if at is not None:
        at = _position(at)
        for name in _FROM_POSITION:
            names.pop(name, None)
        if places is not None and is_position(*at):
            zone = places.zone_near(*at) or zone
    if context:
        stated = {normal(name): "" if value is None else str(value) for name, value in context.items()}
        names = full_context(names | stated, None, 0)
    time_s, offset_s = (int(now_s), utc_offset_s(now_s, zone)) if when is None else _parse_time(when, zone)
    return Moment(at or sensed.at, time_s, offset_s, names, sensed.link_kbps, sensed.memory_mb)


def _position(at: Position) -> Position:
    try:
        lat, lon = at
        return float(lat), float(lon)
    except (TypeError, ValueError) as error:
        raise QueryError(f"{at!r} is no position: give (latitude, longitude) in degrees") from error


def _parse_time(when: Time, zone: str) -> tuple[int, int]:
    """Local time is that of `zone`, or else the device's, unless the time has an offset of its own other than zero."""
    try:
        if isinstance(when, str):
            text = when.strip()
            is_number = text.replace(".", "", 1).isdecimal() and len(text) != len("20240131")
            when = float(text) if is_number else datetime.fromisoformat(text.upper())
        offset = when.utcoffset() if isinstance(when, datetime) else None
        if isinstance(when, datetime) and offset is None:
            when = when.replace(tzinfo=ZoneInfo(zone) if zone else None)
        time_s = int(when.timestamp() if isinstance(when, datetime) else when)
        if time_s >= MAX_TIME_S:
            raise ValueError("too late")
        return time_s, int(offset.total_seconds()) if offset else utc_offset_s(time_s, zone)
    except (OSError, OverflowError, TypeError, ValueError) as error:
        raise QueryError(f"{when!r} is no time: write it as 2026-05-01T18:30, or in Unix seconds") from error
