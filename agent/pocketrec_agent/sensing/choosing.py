"""Changing the privacy choices, from the command line or the page."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pocketrec_agent.sensing.settings import SensingError, parse_position
from pocketrec_agent.sensing.state import Choices, State
from pocketrec_shared.privacy import Level, Zone

MAX_PAUSE_MINUTES = 10**6
#: The least and the most.
ZONE_RADIUS_M = (50, 1_000_000)
#: What leaves at the coarse level, and at the exact one.
_LEAVES = {
    "location": (
        "the position to about 100 m; at home only the word home; nothing from a long stay with no label",
        "the exact position, outside private zones",
    ),
    "visits": ("stays at places of the catalogue, outside private zones",) * 2,
    "device": ("processor, memory, storage, screen and battery, rounded", "the same facts, not rounded"),
    "network": (
        "link and interfaces, with MAC, IP and access point as keyed hashes",
        "MAC, IP and access point, plain",
    ),
    "apps": ("totals for each QoS class", "the names of apps, which can then be recommended"),
}


def what_leaves(sensor: str, level: Level) -> str:
    return _LEAVES[sensor][level - Level.COARSE] if level >= Level.COARSE else "nothing"


class Chooser:
    """Threads may share it."""

    def __init__(self, data_dir: Path) -> None:
        self._state, self._turn = State(data_dir), threading.Lock()

    def set_level(self, sensor: str, level: Level) -> None:
        with self._editing() as choices:
            choices.levels[sensor] = level

    def pause(self, minutes: int | None) -> None:
        with self._editing() as choices:
            choices.paused_until_s = time.time() + 60 * minutes if minutes else math.inf

    def resume(self) -> None:
        with self._editing() as choices:
            choices.paused_until_s = 0.0

    def add_zone(self, name: str, at: str, radius_m: int) -> None:
        with self._editing() as choices:
            if any(zone.name == name for zone in choices.zones):
                raise SensingError(f"there is a zone {name!r} already: remove it first, or choose another name")
            choices.zones.append(Zone(name, parse_position(at), radius_m))

    def remove_zone(self, name: str) -> None:
        with self._editing() as choices:
            if all(zone.name != name for zone in choices.zones):
                raise SensingError(f"there is no zone {name!r}")
            choices.zones = [zone for zone in choices.zones if zone.name != name]

    @contextmanager
    def _editing(self) -> Iterator[Choices]:
        with self._turn, self._state.editing() as choices:
            yield choices
