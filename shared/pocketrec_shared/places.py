"""The places where one person spends time, and their labels: learned from dwell times, or given by the person."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from pocketrec_shared.position import Fix, LatLon, distance_m

HOME, WORK, STREET = "home", "work", "street"
PLACE_RADIUS_M = 120.0
HOUR_S, DAY_S = 3600, 86_400
#: Evidence fades, so that a new home or job takes over from the old one.
HALF_LIFE_S = 14 * DAY_S
#: More than one night's or one day's worth, so that a hotel or a conference gets no label.
HOME_NIGHT_S, WORK_OFFICE_S = 8 * HOUR_S, 10 * HOUR_S
MAX_ACCESS_POINTS = 16


@dataclass(frozen=True)
class Pin:
    """A label that the person gave to a position, to access points, or to both."""

    label: str
    at: LatLon | None = None
    access_points: Sequence[str] = ()


@dataclass
class Place:
    """Where long stays happened. It holds sums of time and no dates, so a wrong clock cannot age it."""

    at: LatLon | None = None
    access_points: list[str] = field(default_factory=list)
    dwell_s: float = 0.0
    night_s: float = 0.0
    office_s: float = 0.0
    unseen_s: float = 0.0

    def add_dwell(self, dwell_s: float, local_end_s: float) -> None:
        """`local_end_s` is when it ended, in Unix seconds plus the offset from UTC."""
        self.dwell_s += dwell_s
        self.unseen_s = 0.0
        steps = int(dwell_s // 900) + 1
        for step in range(steps):
            local = time.gmtime(local_end_s - dwell_s * (step + 0.5) / steps)
            if local.tm_hour < 6:
                self.night_s += dwell_s / steps
            elif 9 <= local.tm_hour < 17 and local.tm_wday < 5:
                self.office_s += dwell_s / steps


Spot = TypeVar("Spot", Pin, Place)


class Places:
    def __init__(self, learned: Sequence[Place] = (), pins: Sequence[Pin] = ()) -> None:
        self.learned = list(learned)
        self.pins = pins

    def find(self, fix: Fix | None, access_point: str | None) -> Place | None:
        return _match(self.learned, fix, access_point)

    def label_at(self, fix: Fix | None, access_point: str | None) -> str | None:
        """None at a place that has no label yet, and when nothing says where the person is."""
        if pin := _match(self.pins, fix, access_point):
            return pin.label
        if place := self.find(fix, access_point):
            return self.label_of(place)
        return STREET if fix else None

    def label_of(self, place: Place) -> str | None:
        if pin := self.pin_of(place):
            return pin.label
        pinned = {pin.label for pin in self.pins}
        home = self._home()
        if place is home:
            return HOME
        if WORK in pinned or place is not max(self.learned, key=lambda other: other.office_s):
            return None
        # Calling a place work lets its position leave the device. Somebody on night shifts sleeps through office
        # hours, so work must be a place of less time than home, and of hardly any nights.
        by_day = place.office_s >= WORK_OFFICE_S and place.night_s < place.dwell_s / 10
        return WORK if by_day and home and place.dwell_s < home.dwell_s else None

    def pin_of(self, place: Place) -> Pin | None:
        near = _match(self.pins, Fix(place.at, 0.0), None) if place.at else None
        return near or next((pin for pin in self.pins if set(pin.access_points) & set(place.access_points)), None)

    def sensitive_positions(self) -> Iterator[LatLon]:
        """Home, and every place that has no label yet and so may be a home."""
        yield from (pin.at for pin in self.pins if pin.at and pin.label == HOME)
        yield from (place.at for place in self.learned if place.at and self.label_of(place) in (HOME, None))

    def note_access_point(self, access_point: str, here: Place | None, fix: Fix | None) -> None:
        """Tie it to the place where it is heard. One that turns up far away travels, as a phone's hotspot does."""
        for place in self.learned:
            far = fix and place.at and distance_m(fix.at, place.at) > 3 * PLACE_RADIUS_M + fix.accuracy_m
            if far and access_point in place.access_points:
                place.access_points.remove(access_point)
        if here and access_point not in here.access_points:
            here.access_points = [*here.access_points[1 - MAX_ACCESS_POINTS :], access_point]

    def age(self, elapsed_s: float) -> None:
        kept = 0.5 ** (elapsed_s / HALF_LIFE_S)
        for place in self.learned:
            place.dwell_s *= kept
            place.night_s *= kept
            place.office_s *= kept
            place.unseen_s += elapsed_s
        self.learned = [place for place in self.learned if place.dwell_s > 300 or place.unseen_s < DAY_S]

    def _home(self) -> Place | None:
        if any(pin.label == HOME for pin in self.pins):
            homes = (place for place in self.learned if (pin := self.pin_of(place)) and pin.label == HOME)
        else:
            homes = (place for place in self.learned if place.night_s >= HOME_NIGHT_S and not self.pin_of(place))
        return max(homes, key=lambda place: place.night_s, default=None)


def _match(spots: Sequence[Spot], fix: Fix | None, access_point: str | None) -> Spot | None:
    """The nearest spot that the fix is in, else the spot of that access point unless the fix rules it out."""
    located = [(distance_m(fix.at, spot.at), spot) for spot in spots if fix and spot.at]
    if fix and located:
        nearest_m, nearest = min(located, key=lambda pair: pair[0])
        if nearest_m <= PLACE_RADIUS_M + min(fix.accuracy_m, PLACE_RADIUS_M) / 2:
            return nearest
    for spot in spots:
        ruled_out = fix and spot.at and distance_m(fix.at, spot.at) > PLACE_RADIUS_M + 2 * fix.accuracy_m
        if access_point in spot.access_points and not ruled_out:
            return spot
    return None
