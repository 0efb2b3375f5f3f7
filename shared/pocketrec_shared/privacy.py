"""What may leave a device of where its person is. Pure rules: no files and no clock."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

from pocketrec_shared.places import HOME, STREET, Place, Places
from pocketrec_shared.position import ACTIVITIES, Fix, LatLon, distance_m
from pocketrec_shared.ranking.query import Moment
from pocketrec_shared.whereabouts import LONG_STAY_S, Where

#: How far around home, and around a place that may be one, no position leaves.
HIDDEN_RADIUS_M = 250.0
COARSE_ACCURACY_M = 100.0


class Level(IntEnum):
    OFF = 0
    LOCAL = 1
    COARSE = 2
    EXACT = 3


PERSONAL_LEVELS = {
    "location": Level.COARSE,
    "visits": Level.LOCAL,
    "device": Level.COARSE,
    "network": Level.COARSE,
    "apps": Level.COARSE,
}
#: A kiosk is the operator's own, and so are its addresses.
KIOSK_LEVELS = PERSONAL_LEVELS | {"network": Level.EXACT, "visits": Level.OFF}
#: Each context name that is sensed, and whose level it obeys.
TOPIC_OF_CONTEXT = {
    "place": "location",
    "activity": "location",
    "device": "device",
    "network": "network",
    "app_class": "apps",
}


@dataclass(frozen=True)
class Zone:
    """A circle from inside which nothing about location leaves, at any level."""

    name: str
    at: LatLon
    radius_m: float


@dataclass(frozen=True)
class Policy:
    levels: Mapping[str, Level]
    zones: Sequence[Zone] = ()

    def shares(self, topic: str) -> bool:
        return self.levels[topic] >= Level.COARSE

    def in_zone(self, fix: Fix | None) -> bool:
        """A fix counts as inside when the person may be inside."""
        return fix is not None and any(_within(fix, zone.at, zone.radius_m) for zone in self.zones)

    def reduce_fix(self, fix: Fix, places: Places) -> Fix | None:
        if not self.shares("location") or self.in_zone(fix):
            return None
        if self.levels["location"] is Level.EXACT:
            return fix
        if any(_within(fix, at, HIDDEN_RADIUS_M) for at in places.sensitive_positions()):
            return None
        return Fix(rounded(fix.at), max(COARSE_ACCURACY_M, round(fix.accuracy_m, -2)))

    def reduce_moment(self, moment: Moment, places: Places, *, in_zone: bool = False) -> Moment:
        """What an event may say. Context that no sensor gives, such as `weather`, is the person's word and stays."""
        fix = Fix(moment.at, 0.0) if moment.at else None
        located = self.shares("location") and not in_zone and not self.in_zone(fix)
        at_home = moment.context.get("place") == HOME and self.levels["location"] is not Level.EXACT
        fix = self.reduce_fix(fix, places) if fix and located and not at_home else None

        def may_leave(name: str, value: str) -> bool:
            topic = TOPIC_OF_CONTEXT.get(name)
            if topic == "location":
                return located or (name == "activity" and value not in ACTIVITIES)
            return topic is None or self.shares(topic)

        return Moment(
            at=fix.at if fix else None,
            time_s=moment.time_s,
            utc_offset_s=moment.utc_offset_s,
            context={name: value for name, value in moment.context.items() if may_leave(name, value)},
            link_kbps=moment.link_kbps if self.shares("network") else None,
            memory_mb=moment.memory_mb if self.shares("device") else None,
        )


class Trail:
    """Holds each position back until the person has moved on from it.

    A stay is known to be long only once it has lasted, and by then its first fixes would have given it away.
    """

    def __init__(self, *, personal: bool = True) -> None:
        """What is nobody's own, such as a kiosk, has no home to hide."""
        self._personal = personal
        self.held: list[tuple[Fix, float]] = []

    def release(self, where: Where, time_s: float, policy: Policy, places: Places) -> tuple[Fix, float] | None:
        """The newest position that may leave, reduced, and its age in seconds."""
        fix = where.fix
        if fix is None:
            return None
        if not self._personal or policy.levels["location"] is Level.EXACT or where.place not in (HOME, STREET, None):
            ready, self.held = [(fix, time_s)], []
        else:
            # Scattered fixes can break a long stay into short ones. Lingering nearby shows it all the same.
            for held, held_s in self.held:
                lingered = time_s - held_s >= LONG_STAY_S and _within(fix, held.at, HIDDEN_RADIUS_M)
                if lingered and not places.find(fix, None):
                    places.learned.append(Place(fix.at))
            fresh = [pair for pair in self.held if 0 <= time_s - pair[1] < LONG_STAY_S]
            self.held = [pair for pair in fresh if _within(fix, pair[0].at, HIDDEN_RADIUS_M)]
            ready = [pair for pair in fresh if not _within(fix, pair[0].at, HIDDEN_RADIUS_M)]
            if where.place != HOME and policy.reduce_fix(fix, places):
                self.held.append((fix, time_s))
        for held, held_s in reversed(ready):
            if reduced := policy.reduce_fix(held, places):
                return reduced, time_s - held_s
        return None


def rounded(at: LatLon) -> LatLon:
    """The nearest point of a fixed grid with cells of about 110 m, so that averaging many reports gains nothing."""
    lat = round(at[0], 3)
    # Meridians draw together towards the poles, so there a cell spans more thousandths of a degree.
    step = min(1000, round(1 / max(math.cos(math.radians(lat)), 1e-3))) / 1000
    return lat, round(math.remainder(round(at[1] / step) * step, 360), 3)


def _within(fix: Fix, centre: LatLon, radius_m: float) -> bool:
    return distance_m(fix.at, centre) <= radius_m + fix.accuracy_m
