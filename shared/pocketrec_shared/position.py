"""Fixes, distances, and what a speed says about the person."""

import math
from dataclasses import dataclass

LatLon = tuple[float, float]

METRES_PER_DEGREE = 111_195.0
#: Each activity, and the speed in m/s at which the next begins. Receivers at rest report up to 0.6 m/s.
ACTIVITIES = {"still": 0.7, "walking": 2.5, "cycling": 7.5, "driving": math.inf}


@dataclass(frozen=True)
class Fix:
    at: LatLon
    accuracy_m: float
    speed_mps: float | None = None


def is_position(lat: float, lon: float) -> bool:
    """False out of range, for NaN, and for 0,0, which is how receivers and libraries spell "no fix"."""
    return abs(lat) <= 90 and abs(lon) <= 180 and (lat, lon) != (0, 0)


def distance_m(one: LatLon, other: LatLon) -> float:
    lat, other_lat = math.radians(one[0]), math.radians(other[0])
    across = math.cos(lat) * math.cos(other_lat) * math.sin(math.radians(other[1] - one[1]) / 2) ** 2
    haversine = math.sin((other_lat - lat) / 2) ** 2 + across
    return math.degrees(2 * math.asin(min(1.0, math.sqrt(haversine)))) * METRES_PER_DEGREE


def towards(start: LatLon, end: LatLon, share: float) -> LatLon:
    """The point `share` of the way between two nearby points, also across the date line."""
    lon = start[1] + share * math.remainder(end[1] - start[1], 360)
    return start[0] + share * (end[0] - start[0]), math.remainder(lon, 360)


def speed_between(earlier: Fix, later: Fix, elapsed_s: float) -> float | None:
    """For sources that give no speed. A step that the fixes' own error explains is no movement."""
    if elapsed_s <= 0:
        return None
    step_m = distance_m(earlier.at, later.at)
    return step_m / elapsed_s if step_m > max(earlier.accuracy_m, later.accuracy_m) / 2 else 0.0


def activity_at(speed_mps: float) -> str:
    return next(name for name, limit in ACTIVITIES.items() if speed_mps < limit)
