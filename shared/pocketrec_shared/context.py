"""Context: named categories that describe the moment of a choice."""

import time
import zlib
from collections.abc import Mapping

BUILT_IN = ("activity", "interest", "place", "daypart", "weekday", "month", "device", "network", "app_class")
APP_CLASSES = ("conversational", "real-time", "non-real-time", "interactive")

DAYPART_OF_HOUR = (
    ("night",) * 5 + ("morning",) * 6 + ("midday",) * 3 + ("afternoon",) * 4 + ("evening",) * 5 + ("night",)
)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
CLOCK_VALUES = {"daypart": DAYPART_OF_HOUR, "weekday": WEEKDAYS, "month": MONTHS}


def normal(text: str) -> str:
    """The one spelling of a context name, a context value, a category or a tag: `" Rain"` is `"rain"`."""
    return text.strip().lower()


def clock_context(time_s: int, utc_offset_s: int) -> dict[str, str]:
    """`daypart`, `weekday` and `month` in local time."""
    local = time.gmtime(time_s + utc_offset_s)
    return {
        "daypart": DAYPART_OF_HOUR[local.tm_hour],
        "weekday": WEEKDAYS[local.tm_wday],
        "month": MONTHS[local.tm_mon - 1],
    }


def full_context(stated: Mapping[str, str], time_s: int | None, utc_offset_s: int) -> dict[str, str]:
    """What the clock says, overruled by what was stated. An empty value is a missing one."""
    clock = {} if time_s is None else clock_context(time_s, utc_offset_s)
    return clock | {normal(name): normal(value) for name, value in stated.items() if value.strip()}


def context_token(name: str, value: str) -> int:
    """The number that stands for a context value in a release. It is never 0, which stands for none."""
    return zlib.crc32(f"{name}={value}".encode(errors="replace")) + 1
