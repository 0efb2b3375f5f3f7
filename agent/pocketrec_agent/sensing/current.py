"""The context of a list or of feedback, at once: from saved files, with no sensor asked and nothing heavy imported."""

import time
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from pocketrec_agent.assigned import ASSIGNED_FILE, as_assigned
from pocketrec_agent.sensing.settings import SensingError, SensingSettings
from pocketrec_agent.sensing.state import Choices, Now, State
from pocketrec_shared.context import full_context
from pocketrec_shared.files import revision
from pocketrec_shared.places import Place, Places
from pocketrec_shared.position import Fix
from pocketrec_shared.privacy import TOPIC_OF_CONTEXT, Policy
from pocketrec_shared.ranking.query import Moment

#: The service saves at least twice in this time. Anything older is from a service that has stopped.
MAX_AGE_S = 20 * 60
_NOTHING, _UNKNOWN = Now(), Moment()


class Situation:
    """What the saved files say. `situation_in` reads them again only when one has changed."""

    def __init__(self, data_dir: Path, own: SensingSettings) -> None:
        self._state = State(data_dir)
        self.settings = as_assigned(data_dir, own)
        self.choices, self._now = self._state.choices_or_pause(), self._state.now()
        self._sensed: dict[object, Moment] = {}
        self._places: dict[object, Places] = {}

    def sensed(self, time_s: float) -> Moment:
        """The exact context then, with no time in it. What is switched off, paused or stale is missing."""
        if self.choices.paused:
            return _UNKNOWN
        now = self._fresh_at(time_s)
        located = time_s <= now.at_until_s
        if (case := (now is _NOTHING, located)) not in self._sensed:
            self._sensed[case] = self._timeless(now, located)
        return self._sensed[case]

    def outgoing(self, moment: Moment, *, kiosk: bool) -> Moment:
        """What may leave the device of an event's context."""
        try:
            places = self._known_places(kiosk) if moment.at else Places()
        except SensingError:  # With no telling where home is, no position leaves.
            moment, places = replace(moment, at=None), Places()
        in_zone = moment.at is None and self._fresh_at(time.time()).in_zone
        return self.choices.policy(kiosk=kiosk).reduce_moment(moment, places, in_zone=in_zone)

    def _fresh_at(self, time_s: float) -> Now:
        return self._now if -60 <= time_s - self._now.time_s <= MAX_AGE_S else _NOTHING

    def _timeless(self, now: Now, located: bool) -> Moment:
        context, at, pins = dict(now.context), self.settings.fixed_at, self.choices.pins
        if self.settings.device_class:
            context["device"] = self.settings.device_class
        if at and pins and (label := Places((), pins).label_at(Fix(at, 0), None)):
            context.setdefault("place", label)
        if not located:
            context.pop("activity", None)
        now = replace(now, time_s=0, at=at or (now.at if located else None), context=full_context(context, None, 0))
        return replace(moment_of(now, self.choices.policy(kiosk=False), self.settings), time_s=None, utc_offset_s=0)

    def _known_places(self, kiosk: bool) -> Places:
        case = kiosk, self._state.revision("places")
        if (places := self._places.get(case)) is None:
            places = known_places(self._state, self.choices, self.settings, kiosk=kiosk)
            self._places = {case: places}
        return places


def situation_in(data_dir: Path, own: SensingSettings) -> Situation:
    return _situation(data_dir, own, *map(revision, _files_in(data_dir)))


@lru_cache(maxsize=8)
def _situation(data_dir: Path, own: SensingSettings, *_revisions: object) -> Situation:
    return Situation(data_dir, own)


@lru_cache(maxsize=8)
def _files_in(data_dir: Path) -> tuple[str, ...]:
    state = State(data_dir)
    return state.file("choices"), state.file("now"), f"{data_dir}/{ASSIGNED_FILE}"


def moment_of(now: Now, policy: Policy, settings: SensingSettings) -> Moment:
    sensed = policy.levels
    return Moment(
        at=now.at if sensed["location"] else None,
        time_s=int(now.time_s),
        utc_offset_s=settings.utc_offset_s(now.time_s),
        context={name: value for name, value in now.context.items() if sensed[TOPIC_OF_CONTEXT[name]]},
        link_kbps=now.link_kbps if sensed["network"] else None,
        memory_mb=now.memory_mb if sensed["device"] else None,
    )


def known_places(state: State, choices: Choices, settings: SensingSettings, *, kiosk: bool) -> Places:
    """A kiosk has nobody's home to learn. A person's fixed position is a long stay from the start."""
    places = Places(() if kiosk else state.places(choices), choices.pins)
    if not kiosk and (at := settings.fixed_at) and not places.find(Fix(at, 0.0), None):
        places.learned.append(Place(at))
    return places
