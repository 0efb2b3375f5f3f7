"""Following one phone's reports, and deciding what of them may be stored. It knows no database and no clock."""

import bisect
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from pocketrec_server.owntracks.messages import MAX_REGIONS, Region, Report
from pocketrec_shared.places import HOME, WORK, Pin, Places
from pocketrec_shared.position import Fix, distance_m
from pocketrec_shared.privacy import HIDDEN_RADIUS_M, PERSONAL_LEVELS, Policy, Trail, Zone
from pocketrec_shared.sync.events import Json
from pocketrec_shared.whereabouts import LONG_STAY_S, Where, Whereabouts

#: A region whose name begins so is a private zone.
PRIVATE = "private"
#: The app's default mode is silent until the phone has moved about half of this.
SILENT_RADIUS_M = 1000.0
_REMEMBERED_TIMES = 256
_BATTERY_STEP = 10


@dataclass
class Tracker:
    whereabouts: Whereabouts = field(default_factory=lambda: Whereabouts(Places()))
    trail: Trail = field(default_factory=Trail)
    regions: list[Region] = field(default_factory=list)
    #: Of the latest reports, in order.
    times_s: list[int] = field(default_factory=list)
    #: The last sample of each sensor.
    stored: dict[str, Json] = field(default_factory=dict)
    #: Where the report that was just taken puts the person. None if it was a repeat, late, or in a zone.
    where: Where | None = None

    def learn_regions(self, regions: Sequence[Region], *, all_of_them: bool) -> None:
        known = {region.name: region for region in (*([] if all_of_them else self.regions), *regions)}
        useful = [region for name, region in known.items() if name in (HOME, WORK) or name.startswith(PRIVATE)]
        self.regions = useful[-MAX_REGIONS:]

    def take(self, report: Report, utc_offset_s: int) -> dict[str, Json]:
        """The samples to store, by sensor: reduced, and only those that have changed."""
        self.where = None
        position = bisect.bisect_left(self.times_s, report.time_s)
        if self.times_s[position : position + 1] == [report.time_s]:
            return {}
        self.whereabouts.places.pins = [Pin(r.name, r.at) for r in self.regions if r.name in (HOME, WORK)]
        zones = [Zone(r.name, r.at, r.radius_m) for r in self.regions if r.name.startswith(PRIVATE)]
        policy = Policy(PERSONAL_LEVELS, zones)
        in_zone = policy.in_zone(report.fix) or any(name.startswith(PRIVATE) for name in report.regions)
        if position < len(self.times_s):
            news = {} if in_zone else self._late(report, position, policy)
        else:
            samples = {"location": self._follow(report, utc_offset_s, policy, in_zone)} | _phone_state(report)
            news = {sensor: data for sensor, data in samples.items() if data != self.stored.get(sensor, {})}
            self.stored |= news
        self.times_s.insert(position, report.time_s)
        del self.times_s[:-_REMEMBERED_TIMES]
        return news

    def _follow(self, report: Report, utc_offset_s: int, policy: Policy, in_zone: bool) -> Json:
        self._fill_silence(report, utc_offset_s)
        where = self.whereabouts.observe(report.time_s, utc_offset_s, report.fix, report.access_point)
        if in_zone:
            return {}
        self.where = where
        released = self.trail.release(where, report.time_s, policy, self.whereabouts.places)
        if where.place == HOME:
            return {"place": HOME}
        told = {name: value for name, value in (("place", where.place), ("activity", where.activity)) if value}
        return told | (_position(released[0]) | {"age_s": round(released[1])} if released else {})

    def _fill_silence(self, report: Report, utc_offset_s: int) -> None:
        """A long silence that ends near where it began was spent there. Or else no home would ever be learned."""
        if self.whereabouts.last_fix is None:
            return
        last, last_s = self.whereabouts.last_fix
        if report.time_s - last_s > LONG_STAY_S and distance_m(last.at, report.fix.at) <= SILENT_RADIUS_M:
            self.whereabouts.observe(report.time_s, utc_offset_s, replace(last, speed_mps=None))
            self.whereabouts.last_fix = None

    def _late(self, report: Report, position: int, policy: Policy) -> dict[str, Json]:
        """It cannot be followed any more. It is stored if it cannot be of a long stay, and the person has moved on."""
        in_passing = position > 0 and self.times_s[position] - self.times_s[position - 1] < LONG_STAY_S
        latest = self.whereabouts.last_fix
        moved_on = latest and distance_m(latest[0].at, report.fix.at) > HIDDEN_RADIUS_M + latest[0].accuracy_m
        reduced = policy.reduce_fix(report.fix, self.whereabouts.places)
        return {"location": _position(reduced)} if in_passing and moved_on and reduced else {}


def _position(fix: Fix) -> Json:
    return {"lat": fix.at[0], "lon": fix.at[1], "accuracy_m": fix.accuracy_m}


def _phone_state(report: Report) -> dict[str, Json]:
    state: dict[str, Json] = {"network": {"type": report.network}} if report.network else {}
    if report.battery_percent is not None:
        battery: Json = {"percent": round(report.battery_percent / _BATTERY_STEP) * _BATTERY_STEP}
        plugged = {} if report.plugged is None else {"plugged": report.plugged}
        state["device"] = {"class": "phone", "battery": battery | plugged}
    return state
