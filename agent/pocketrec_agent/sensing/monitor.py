"""The one object that the service polls: it runs the sensors, learns, and hands over what may be sent."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pocketrec_agent.sensing.current import MAX_AGE_S, known_places, moment_of
from pocketrec_agent.sensing.outgoing import Outgoing, differs
from pocketrec_agent.sensing.picture import Picture
from pocketrec_agent.sensing.reading import Link, Reading, Sample, Sensed, Visit
from pocketrec_agent.sensing.settings import SensingError, SensingSettings
from pocketrec_agent.sensing.state import Now, State
from pocketrec_agent.sensing.workers import Worker
from pocketrec_agent.sensors import entries
from pocketrec_shared.actions import Action
from pocketrec_shared.places import HOUR_S, Places
from pocketrec_shared.position import distance_m
from pocketrec_shared.privacy import Level
from pocketrec_shared.ranking.query import Feedback
from pocketrec_shared.visits import claim_visit, may_be_a_visit
from pocketrec_shared.whereabouts import SETTLED_S

if TYPE_CHECKING:
    from pocketrec_shared.release.catalogue import Catalogue

log = logging.getLogger(__name__)

SAVE_PLACES_EVERY_S = HOUR_S
SAVE_NOW_EVERY_S = MAX_AGE_S / 2.5
#: A list does not notice a shorter step.
SAVE_STEP_M = 25.0
STILL_SLOWDOWN, BATTERY_SLOWDOWN, LOW_BATTERY_SLOWDOWN = 4, 2, 4
LOW_BATTERY_PERCENT = 20


class Monitor:
    def __init__(self, data_dir: Path, settings: SensingSettings, *, kiosk: bool) -> None:
        self._state, self._settings, self._kiosk = State(data_dir), settings, kiosk
        self._entries = entries(settings)
        self._workers: dict[str, Worker] = {}
        self._sent: dict[str, Reading] = {}
        self._apps_seen_s: dict[str, float] = {}
        self._saved_now = Now()
        self._saved_places = (-math.inf, 0)
        self._clock_offset_s = time.time() - _uptime_s()
        self._choices_revision = self._state.revision("choices")
        self._begin()
        self._start_and_stop_workers()

    @property
    def paused(self) -> bool:
        return self._paused

    @property
    def still(self) -> bool:
        return self._picture.still

    @property
    def faults(self) -> dict[str, str]:
        """Why each sensor that needs mending gives nothing, as far as its topic may leave the device."""
        return {
            name: reading["unavailable"]
            for name, reading in list(self._picture.readings.items())
            if "remedy" in reading and self._picture.policy.shares(self._entries[name].topic)
        }

    def poll(self, link: Link | None, open_catalogue: "Callable[[], Catalogue | None]") -> Sensed:
        """What is new since the last call. It waits on no sensor, and opens the catalogue only to name a visit."""
        changed = self._follow_choices()
        self._follow_clock()
        picture, sensed = self._picture, Sensed()
        if link != picture.link:
            picture.link, changed = link, True
        # Location comes last, to meet the access point of the same moment.
        for name in sorted(self._workers, key="location".__eq__):
            for reading in self._workers[name].take():
                changed = True
                if name == "location":
                    picture.locate(reading)
                    self._outgoing.follow(picture)
                    sensed.visits.extend(self._stay_visits(open_catalogue))
                else:
                    picture.readings[name] = reading
        if changed:
            topics = picture.topics()
            sensed.samples.extend(self._news(topics))
            sensed.visits.extend(self._app_visits(topics))
            self._save(picture.now(topics))
        return sensed

    def close(self) -> None:
        for worker in self._workers.values():
            worker.stop()
        self._saved_places = (-math.inf, 0)
        self._save(self._saved_now)

    def _begin(self) -> None:
        choices = self._state.choices_or_pause()
        try:
            places = known_places(self._state, choices, self._settings, kiosk=self._kiosk)
        except SensingError as error:
            log.warning("learning places afresh: %s", error)
            places = Places((), choices.pins)
        self._picture = Picture(self._settings, choices, places, kiosk=self._kiosk)
        self._outgoing = Outgoing(self._state.hash_key(), kiosk=self._kiosk)
        self._paused = choices.paused

    def _follow_choices(self) -> bool:
        revision, old = self._state.revision("choices"), self._picture.choices
        if revision == self._choices_revision and old.paused == self._paused:
            return False
        self._choices_revision = revision
        choices = self._state.choices_or_pause()
        if choices.places_generation != old.places_generation:
            self._begin()
        self._picture.choose(choices)
        # What was held back under the old choices must not leave under the new ones.
        self._outgoing = Outgoing(self._state.hash_key(), kiosk=self._kiosk)
        self._paused = choices.paused
        self._start_and_stop_workers()
        self._outgoing.follow(self._picture)
        return True

    def _follow_clock(self) -> None:
        jump_s = time.time() - _uptime_s() - self._clock_offset_s
        if abs(jump_s) > 30:
            self._clock_offset_s += jump_s
            if not self._settings.replays:
                self._picture.whereabouts.shift_clock(jump_s)

    def _start_and_stop_workers(self) -> None:
        for name, entry in self._entries.items():
            if self._picture.policy.levels[entry.topic] is Level.OFF:
                self._picture.readings.pop(name, None)
                if name in self._workers:
                    self._workers.pop(name).stop()
            elif name not in self._workers:
                self._workers[name] = Worker(entry, self._settings, partial(self.pause_s, name))

    def pause_s(self, sensor: str) -> float:
        """The time between two readings of a sensor, as things stand."""
        pause_s = self._settings.interval_s * self._entries[sensor].every
        if sensor == "location" and self._settings.replays:
            return max(0.001, pause_s / self._settings.replay_speed)
        battery = self._picture.readings.get("battery", {})
        if battery.get("plugged") is False:
            low = battery["percent"] is not None and battery["percent"] <= LOW_BATTERY_PERCENT
            pause_s *= LOW_BATTERY_SLOWDOWN if low else BATTERY_SLOWDOWN
        stay = self._picture.whereabouts.stay
        if sensor == "location" and stay and stay.dwell_s >= SETTLED_S:
            pause_s *= STILL_SLOWDOWN
        return pause_s

    def _news(self, topics: dict[str, Reading]) -> list[Sample]:
        samples = self._outgoing.samples(self._picture, topics)
        # A topic is whole once each of its sensors has answered, and an empty sample takes back the last one.
        waiting = {self._entries[name].topic for name in self._workers if name not in self._picture.readings}
        samples = {topic: {} for topic in self._sent} | samples
        news = {
            topic: data
            for topic, data in samples.items()
            if topic not in waiting and differs(self._sent.get(topic, {}), data)
        }
        self._sent |= news
        return [Sample(topic, data) for topic, data in news.items()]

    def _stay_visits(self, open_catalogue: "Callable[[], Catalogue | None]") -> list[Visit]:
        picture = self._picture
        stay = picture.whereabouts.stay
        if stay is None or self._settings.fixed_at or picture.policy.levels["visits"] is Level.OFF:
            return []
        if not may_be_a_visit(stay, picture.where.place) or (catalogue := open_catalogue()) is None:
            return []
        index = claim_visit(stay, picture.where.place, catalogue.lat, catalogue.lon)
        if index is None:
            return []
        # The stay's own position is the item's, which says nothing of how far the person goes for it.
        moment = replace(moment_of(picture.now(picture.topics()), picture.policy, self._settings), at=None)
        shared = picture.policy.shares("visits") and not picture.in_zone
        outgoing = picture.policy.reduce_moment(moment, picture.whereabouts.places) if shared else None
        return [Visit(Feedback(catalogue.id(index), Action.VISIT, moment=moment), outgoing)]

    def _app_visits(self, topics: dict[str, Reading]) -> list[Visit]:
        """An installed app counts as chosen when it comes into use after an hour without."""
        picture, visits = self._picture, []
        if picture.policy.levels["apps"] is not Level.EXACT:
            return []
        for app in topics.get("apps", {}).get("active", []):
            if not app["open"]:
                continue
            last_s, self._apps_seen_s[app["name"]] = self._apps_seen_s.get(app["name"], -math.inf), _uptime_s()
            if _uptime_s() - last_s > HOUR_S:
                moment = replace(moment_of(picture.now(topics), picture.policy, self._settings), at=None)
                outgoing = picture.policy.reduce_moment(moment, picture.whereabouts.places, in_zone=picture.in_zone)
                visits.append(Visit(Feedback(f"app:{app['name']}", moment=moment), outgoing))
        return visits

    def _save(self, now: Now) -> None:
        """Writes wear an SD card out, so each file waits for a change that matters, or for its time."""
        places = self._picture.whereabouts.places.learned
        saved_s, count = self._saved_places
        try:
            # A new place is saved at once, because it keeps feedback given there from carrying its position.
            located = sum(place.at is not None for place in places)
            if (places or count) and (located != count or _uptime_s() - saved_s > SAVE_PLACES_EVERY_S):
                self._state.save_places(places, self._picture.choices)
                self._saved_places = (_uptime_s(), located)
            if _worth_saving(self._saved_now, now):
                self._state.save_now(now)
                self._saved_now = now
        except OSError as error:
            log.warning("the sensed context cannot be saved: %s", error)


def _worth_saving(old: Now, new: Now) -> bool:
    if old == new:
        return False
    moved = distance_m(old.at, new.at) > SAVE_STEP_M if old.at and new.at else old.at != new.at
    expiring = old.at_until_s - new.time_s < 120 and new.at_until_s > old.at_until_s + 60
    return (
        moved
        or expiring
        or abs(new.time_s - old.time_s) > SAVE_NOW_EVERY_S
        or (old.context, old.in_zone, old.memory_mb) != (new.context, new.in_zone, new.memory_mb)
        or (old.link_kbps == 0) != (new.link_kbps == 0)
        or differs(old.link_kbps, new.link_kbps, "kbps")
    )


def _uptime_s() -> float:
    """Counts time asleep too, where the system has such a clock, and is never set."""
    return time.clock_gettime(time.CLOCK_BOOTTIME) if hasattr(time, "CLOCK_BOOTTIME") else time.monotonic()
