"""The moment of a list or of feedback: what was sensed, overruled by what the caller states."""

import time
from collections.abc import Mapping
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from pocketrec_agent.assigned import as_assigned
from pocketrec_agent.sensing.current import current_moment
from pocketrec_agent.settings import Settings
from pocketrec_shared.context import full_context, normal
from pocketrec_shared.errors import QueryError
from pocketrec_shared.ranking.query import MAX_TIME_S, Moment
from pocketrec_shared.release.catalogue import Catalogue

Position = tuple[float, float]
#: A datetime, ISO 8601 text or Unix seconds.
Time = datetime | str | float
Context = Mapping[str, str | None]
_FROM_POSITION = ("place", "activity")


def stated_moment(
    settings: Settings, at: Position | None, when: Time | None, context: Context | None, places: Catalogue | None = None
) -> Moment:
    """An empty or None context value takes a sensed one away. A stated position has the zone of the `places` there."""
    moment = current_moment(settings.data_dir, settings.sensing)
    if at is None and when is None and not context:
        return moment
    names = dict(moment.context)
    if at is not None:
        names = {name: value for name, value in names.items() if name not in _FROM_POSITION}
    names |= {normal(name): "" if value is None else str(value) for name, value in (context or {}).items()}
    zone = as_assigned(settings.data_dir, settings.sensing).timezone
    if at is not None:
        at = _position(at)
        zone = (places.zone_near(*at) if places else None) or zone
    when = moment.time_s if when is None else when
    time_s, utc_offset_s = (None, 0) if when is None else _parse_time(when, ZoneInfo(zone) if zone else None)
    return Moment(
        at or moment.at, time_s, utc_offset_s, full_context(names, None, 0), moment.link_kbps, moment.memory_mb
    )


def _position(at: Position) -> Position:
    try:
        lat, lon = at
        return float(lat), float(lon)
    except (TypeError, ValueError) as error:
        raise QueryError(f"{at!r} is no position: give (latitude, longitude) in degrees") from error


def _parse_time(when: Time, zone: ZoneInfo | None) -> tuple[int, int]:
    """Local time is that of `zone`, or else the device's, unless the time has an offset of its own other than zero."""
    try:
        if isinstance(when, str):
            text = when.strip()
            is_number = text.replace(".", "", 1).isdecimal() and len(text) != len("20240131")
            when = float(text) if is_number else datetime.fromisoformat(text.upper())
        offset = when.utcoffset() if isinstance(when, datetime) else None
        if isinstance(when, datetime) and offset is None:
            when = when.replace(tzinfo=zone)
        time_s = int(when.timestamp() if isinstance(when, datetime) else when)
        if time_s >= MAX_TIME_S:
            raise ValueError("too late")
        if zone and not offset:
            return time_s, int((datetime.fromtimestamp(time_s, zone).utcoffset() or timedelta()).total_seconds())
        return time_s, int(offset.total_seconds()) if offset else time.localtime(time_s).tm_gmtoff
    except (OSError, OverflowError, TypeError, ValueError) as error:
        raise QueryError(f"{when!r} is no time: write it as 2026-05-01T18:30, or in Unix seconds") from error
