"""Follows one person's fixes and access points: the current stay, the activity, and the places to learn."""

from dataclasses import dataclass

from pocketrec_shared.places import HOUR_S, Place, Places
from pocketrec_shared.position import ACTIVITIES, Fix, activity_at, distance_m, speed_between, towards

STAY_RADIUS_M = 40.0
LONG_STAY_S = 30 * 60
#: A silence that begins and ends in one spot was spent there, up to a long night: GPS fades indoors and laptops sleep.
MAX_SILENCE_S = 14 * HOUR_S
#: Cell-tower fixes are too vague to place a stay.
MAX_STAY_ACCURACY_M = 200.0
SETTLED_S = 120


@dataclass
class Stay:
    """Time in one spot. `centre` is the mean of its fixes, and of their accuracies, with better fixes counting more."""

    seen_s: float
    centre: Fix | None = None
    access_point: str | None = None
    dwell_s: float = 0.0
    fixes: int = 0
    weight: float = 0.0
    place: Place | None = None
    visited: bool = False

    def holds(self, fix: Fix | None, access_point: str | None) -> bool:
        if fix and (fix.speed_mps or 0) >= ACTIVITIES["walking"]:
            return False
        if fix and self.centre:
            return distance_m(fix.at, self.centre.at) <= STAY_RADIUS_M + max(fix.accuracy_m, self.centre.accuracy_m)
        # With no access point so far, the person has just gone indoors: the fix is lost and Wi-Fi has connected.
        return self.access_point in (access_point, None)

    def add(self, fix: Fix) -> None:
        weight = max(fix.accuracy_m, 1.0) ** -2
        self.weight += weight
        self.fixes += 1
        share, old = weight / self.weight, self.centre or fix
        self.centre = Fix(towards(old.at, fix.at, share), old.accuracy_m + share * (fix.accuracy_m - old.accuracy_m))


@dataclass(frozen=True)
class Where:
    """`fix` is the one just taken or, without one, the position of a place that its access point gave away."""

    fix: Fix | None = None
    place: str | None = None
    activity: str | None = None


class Whereabouts:
    def __init__(self, places: Places) -> None:
        self.places = places
        self.stay: Stay | None = None
        self.last_fix: tuple[Fix, float] | None = None

    def observe(self, time_s: float, utc_offset_s: int, fix: Fix | None, access_point: str | None = None) -> Where:
        """Take in one observation. They must come in the order of time."""
        speed_mps = self._speed_mps(fix, time_s) if fix else None
        sharp = fix if fix and fix.accuracy_m <= MAX_STAY_ACCURACY_M else None
        dwell_s = self._extend_stay(time_s, utc_offset_s, sharp, access_point) if sharp or access_point else 0.0
        if dwell_s >= SETTLED_S:
            speed_mps = 0.0
        label = self.places.label_at(fix, access_point)
        if not sharp and (place := self.places.find(fix, access_point)) and place.at and access_point:
            fix = Fix(place.at, STAY_RADIUS_M)
        return Where(fix, label, None if speed_mps is None else activity_at(speed_mps))

    def shift_clock(self, jump_s: float) -> None:
        """The clock was set: the jump is no time spent anywhere."""
        self.last_fix = None
        if self.stay:
            self.stay.seen_s += jump_s

    def _speed_mps(self, fix: Fix, time_s: float) -> float | None:
        last, self.last_fix = self.last_fix, (fix, time_s)
        if fix.speed_mps is None and last and time_s - last[1] <= LONG_STAY_S:
            return speed_between(last[0], fix, time_s - last[1])
        return fix.speed_mps

    def _extend_stay(self, time_s: float, utc_offset_s: int, fix: Fix | None, access_point: str | None) -> float:
        stay = self.stay
        elapsed_s = max(0.0, time_s - stay.seen_s) if stay else 0.0
        self.places.age(min(elapsed_s, MAX_SILENCE_S))
        # Nobody saw the person arrive at the first spot, so it may well be home.
        unseen_arrival = stay is None or elapsed_s > LONG_STAY_S
        if stay is None or elapsed_s > MAX_SILENCE_S or not stay.holds(fix, access_point):
            stay, elapsed_s = Stay(time_s), 0.0
        self.stay, stay.seen_s = stay, time_s
        stay.dwell_s += elapsed_s
        stay.access_point = access_point or stay.access_point
        if fix:
            stay.add(fix)

        if stay.place is None:
            stay.place = self.places.find(stay.centre, stay.access_point)
            if stay.place is None and (unseen_arrival or stay.dwell_s >= LONG_STAY_S):
                stay.place = Place()
                self.places.learned.append(stay.place)
            elapsed_s = stay.dwell_s
        if place := stay.place:
            place.add_dwell(elapsed_s, time_s + utc_offset_s)
            if stay.centre:
                share = elapsed_s / place.dwell_s if place.dwell_s else 0.0
                place.at = towards(place.at or stay.centre.at, stay.centre.at, share)
        if access_point:
            settled = stay.dwell_s >= SETTLED_S or stay.centre is None
            self.places.note_access_point(access_point, stay.place if settled else None, fix)
        return stay.dwell_s
