"""Numbers and times as templates show them."""

import json
import time

from pocketrec_server.web.console.forms import sentence

_UNITS_S = {"day": 86_400, "hour": 3600, "minute": 60}
_SUFFIXES = {"ms": " ms", "s": " s", "m": " m", "mb": " MB", "mhz": " MHz", "dbm": " dBm", "percent": "%"}


def number(value: float) -> str:
    return f"{value:,.0f}"


def brief(value: float) -> str:
    """At most five characters, for a cell of a heat map."""
    for unit, size in (("M", 1e6), ("k", 1e3)):
        if value >= size:
            return f"{value / size:.{int(value < 10 * size)}f}{unit}"
    return f"{value:.0f}"


def percent(share: float) -> str:
    return f"{100 * share:.{int(0 < share < 0.1)}f}%"


def counted(value: int, noun: str, plural: str = "") -> str:
    return f"{value:,} {noun if value == 1 else plural or noun + 's'}"


def span(seconds: float) -> str:
    for unit, unit_s in _UNITS_S.items():
        if abs(seconds) >= unit_s:
            return counted(int(abs(seconds) // unit_s), unit)
    return counted(int(abs(seconds)), "second")


def ago(time_s: int | None, now_s: int) -> str:
    if time_s is None:
        return "never"
    return f"{span(now_s - time_s)} ago" if now_s - time_s >= 60 else "just now"


def utc_day(time_s: int) -> str:
    return time.strftime("%d %b %Y", time.gmtime(time_s)).lstrip("0")


def clock(time_s: int, utc_offset_s: int | None = None) -> str:
    local = time.strftime("%Y-%m-%d %H:%M", time.gmtime(time_s + (utc_offset_s or 0)))
    return f"{local} UTC" if utc_offset_s is None else local


def flattened(value: object, path: str = "") -> list[tuple[str, str]]:
    """Any JSON as names and values, such as ("link delay", "12 ms")."""
    if isinstance(value, dict):
        return [pair for name, inner in value.items() for pair in flattened(inner, f"{path} {name}")]
    if isinstance(value, list):
        return [pair for at, inner in enumerate(value, 1) for pair in flattened(inner, f"{path} {at}")]
    text = ("yes" if value else "no") if isinstance(value, bool) else str(value)
    name, _, ending = path.strip().rpartition("_")
    name, text = (name, text + _SUFFIXES[ending]) if name and ending in _SUFFIXES else (path.strip(), text)
    return [] if value is None else [(name.replace("_", " "), text)]


def context_pairs(encoded: str | None) -> list[tuple[str, str]]:
    return list(json.loads(encoded or "{}").items())


FILTERS = {
    function.__name__: function
    for function in (number, brief, percent, counted, span, ago, utc_day, clock, flattened, context_pairs, sentence)
}
