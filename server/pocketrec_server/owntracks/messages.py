"""Reading what the app posts. A field that is missing or makes no sense is unknown, and spoils no other."""

import math
from dataclasses import dataclass
from typing import Any

from pocketrec_shared.position import Fix, LatLon, is_position
from pocketrec_shared.privacy import COARSE_ACCURACY_M
from pocketrec_shared.sync.events import MAX_VALUE_CHARS, Json

#: A fix from further in the future would make every true one that follows look late.
MAX_AHEAD_S = 600
MAX_REGIONS = 100
_NETWORKS = {"w": "wifi", "m": "cellular", "o": "offline"}
_PLUGGED = {1.0: False, 2.0: True, 3.0: True}


@dataclass(frozen=True)
class Report:
    time_s: int
    fix: Fix
    access_point: str | None
    #: The names of the app's regions that the person is in, in lower case.
    regions: list[str]
    battery_percent: float | None
    plugged: bool | None
    network: str | None


@dataclass(frozen=True)
class Region:
    #: In lower case.
    name: str
    at: LatLon
    radius_m: float


def read_report(message: Json, now_s: int) -> Report | None:
    """From a `location`, or from a `transition` into or out of a region."""
    at, time_s = _position(message), _number(message, "tst", 1, now_s + MAX_AHEAD_S)
    if message.get("_type") not in ("location", "transition") or at is None or time_s is None:
        return None
    if message.get("t") == "p":  # A ping may repeat the last fix, with its old time, to say that it still holds.
        time_s = _number(message, "created_at", time_s, now_s + MAX_AHEAD_S) or time_s
    speed_kmh = _number(message, "vel", 0, math.inf)
    accuracy_m = _number(message, "acc", 0, 1e7) or COARSE_ACCURACY_M
    inside = _list(message, "inregions") + ([message.get("desc")] if message.get("event") == "enter" else [])
    return Report(
        int(time_s),
        Fix(at, accuracy_m, None if speed_kmh is None else speed_kmh / 3.6),
        _name(message.get("BSSID")) if message.get("BSSID") != "02:00:00:00:00:00" else None,
        [name for name in map(_name, inside) if name],
        _number(message, "batt", 0, 100),
        _PLUGGED.get(_number(message, "bs", 1, 3) or 0),
        _NETWORKS.get(_name(message.get("conn")) or ""),
    )


def read_regions(message: Json) -> list[Region]:
    """From a `waypoint`, or from the whole list in `waypoints`."""
    regions = []
    for waypoint in [message] if message.get("_type") == "waypoint" else _list(message, "waypoints")[:MAX_REGIONS]:
        if isinstance(waypoint, dict) and (name := _name(waypoint.get("desc"))) and (at := _position(waypoint)):
            regions.append(Region(name, at, _number(waypoint, "rad", 0, 1e7) or 0.0))
    return regions


def _position(message: Json) -> LatLon | None:
    lat, lon = _number(message, "lat", -90, 90), _number(message, "lon", -180, 180)
    return (lat, lon) if lat is not None and lon is not None and is_position(lat, lon) else None


def _number(message: Json, name: str, lowest: float, highest: float) -> float | None:
    try:
        value = float(message[name])
    except KeyError, OverflowError, TypeError, ValueError:
        return None
    return value if math.isfinite(value) and lowest <= value <= highest else None


def _name(value: object) -> str | None:
    return (value.strip().lower()[:MAX_VALUE_CHARS] or None) if isinstance(value, str) else None


def _list(message: Json, name: str) -> list[Any]:
    value = message.get(name)
    return value if isinstance(value, list) else []
