"""A single time zone, by its name or by a position. `importing.zones` has them for whole columns."""

from functools import cache
from zoneinfo import ZoneInfo, available_timezones


def iana_name(name: str) -> str | None:
    """The proper spelling of a zone's name, in whatever letter case it was typed."""
    return _iana_names().get(name.lower().replace(" ", "_"))


def zone_at(at: tuple[float, float] | None, stated: str | None = None) -> ZoneInfo:
    """The stated zone, or else the position's, or else UTC."""
    if stated or at is None:
        return ZoneInfo(stated or "UTC")
    from tzfpy import get_tz  # It loads the world's borders.

    return ZoneInfo(get_tz(at[1], at[0]) or "UTC")


@cache
def _iana_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime", "Factory"}}
