"""Reduces the exact picture to the samples that may leave the device, and tells which of them are news."""

import hmac
from collections.abc import Mapping
from typing import Any

from pocketrec_agent.sensing.picture import Picture
from pocketrec_agent.sensing.reading import Reading
from pocketrec_shared.places import HOME
from pocketrec_shared.privacy import Level, Trail

IDENTIFIERS = ("mac", "ip", "access_point", "ssid")
#: An interface's name can spell out its MAC, as enxb827eb123456 does.
COARSE_LEAVES_OUT = ("remedy", "name")
#: At the coarse level each of these is rounded to a multiple of its step.
COARSE_STEPS = {
    "cpu_mhz": 100,
    "cpu_load_percent": 10,
    "memory_mb": 256,
    "memory_free_mb": 256,
    "storage_mb": 1024,
    "storage_free_mb": 1024,
    "percent": 10,
    "signal_dbm": 10,
    "signal_percent": 10,
}
#: A smaller change in each of these is noise. Measures of traffic must also change by half.
TOLERANCES = {
    "cpu_mhz": 1000,
    "cpu_load_percent": 30,
    "memory_free_mb": 300,
    "storage_free_mb": 1100,
    "percent": 9,
    "signal_dbm": 15,
    "signal_percent": 25,
    "lat": 2e-4,
    "lon": 2e-4,
    "accuracy_m": 100,
    "age_s": float("inf"),
}
TRAFFIC_TOLERANCES = {"kbps": 100, "delay_ms": 20, "jitter_ms": 20, "response_ms": 500}
MAX_LISTED = 24


class Outgoing:
    def __init__(self, hash_key: bytes, *, kiosk: bool) -> None:
        self._hash_key = hash_key
        self._trail = Trail(personal=not kiosk)
        self._position: Reading = {}

    def follow(self, picture: Picture) -> None:
        """Call it after each reading of the location."""
        where = picture.where
        released = self._trail.release(where, picture.observed_s, picture.policy, picture.whereabouts.places)
        if released:
            fix, age_s = released
            self._position = {"lat": fix.at[0], "lon": fix.at[1], "accuracy_m": fix.accuracy_m, "age_s": round(age_s)}
        elif where.fix is None or not picture.policy.reduce_fix(where.fix, picture.whereabouts.places):
            self._position = {}

    def samples(self, picture: Picture, topics: Mapping[str, Reading]) -> dict[str, Reading]:
        policy = picture.policy
        samples = {}
        for topic, reading in topics.items():
            if not policy.shares(topic):
                continue
            if topic == "location":
                reading = self._location(picture, reading)
            elif topic == "network" and (picture.in_zone or not policy.shares("location")):
                # An access point says where the device is.
                reading = {name: value for name, value in reading.items() if name != "wifi"}
            elif topic == "apps" and "classes" in reading and policy.levels[topic] is Level.COARSE:
                reading = {"classes": reading["classes"]}
            elif topic == "apps" and "classes" in reading:
                reading = reading | {"installed": {app["name"]: app["app_class"] for app in reading["installed"][:200]}}
            samples[topic] = self._reduce(reading, "", coarse=policy.levels[topic] is Level.COARSE)
        return samples

    def _location(self, picture: Picture, reading: Reading) -> Reading:
        if picture.in_zone:
            return {}
        if reading["place"] == HOME and picture.policy.levels["location"] is Level.COARSE:
            return {"place": HOME}
        return self._position | {name: reading.get(name) for name in ("place", "activity", "unavailable")}

    def _reduce(self, value: Any, name: str, *, coarse: bool) -> Any:
        if isinstance(value, dict):
            left_out = COARSE_LEAVES_OUT if coarse else ("remedy",)
            kept = {key: inner for key, inner in value.items() if inner is not None and key not in left_out}
            return {key: self._reduce(inner, key, coarse=coarse) for key, inner in kept.items()}
        if isinstance(value, list):
            return [self._reduce(inner, name, coarse=coarse) for inner in value[:MAX_LISTED]]
        if coarse and name in IDENTIFIERS:
            return "hash:" + hmac.digest(self._hash_key, value.encode(), "sha256")[:8].hex()
        if coarse and name in COARSE_STEPS:
            return round(value / COARSE_STEPS[name]) * COARSE_STEPS[name]
        return value


def differs(old: Any, new: Any, name: str = "") -> bool:
    """Whether `new` is worth sending to somebody who has `old`."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() != new.keys() or any(differs(old[key], new[key], key) for key in new)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) != len(new) or any(differs(*pair, name) for pair in zip(old, new, strict=True))
    if isinstance(old, int | float) and isinstance(new, int | float):
        if name in TRAFFIC_TOLERANCES:
            return abs(new - old) > max(TRAFFIC_TOLERANCES[name], max(old, new) / 2)
        return abs(new - old) > TOLERANCES.get(name, 0)
    return bool(old != new)
