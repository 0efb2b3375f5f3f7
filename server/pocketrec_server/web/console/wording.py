"""Numbers and times as templates show them."""

import time

_UNITS_S = {"day": 86_400, "hour": 3600, "minute": 60}


def number(value: int) -> str:
    return f"{value:,}"


def counted(value: int, noun: str) -> str:
    return f"{value:,} {noun}{'' if value == 1 else 's'}"


def ago(time_s: int | None, now_s: int) -> str:
    if time_s is None:
        return "never"
    for unit, unit_s in _UNITS_S.items():
        if now_s - time_s >= unit_s:
            return f"{counted((now_s - time_s) // unit_s, unit)} ago"
    return "just now"


def utc_day(time_s: int) -> str:
    return time.strftime("%d %b", time.gmtime(time_s)).lstrip("0")


FILTERS = {function.__name__: function for function in (number, counted, ago, utc_day)}
