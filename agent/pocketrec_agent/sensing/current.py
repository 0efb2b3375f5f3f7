"""The context of a list or of feedback, at once: from saved files, with no sensor asked and nothing heavy imported."""

import time
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from pocketrec_agent.assigned import as_assigned
from pocketrec_agent.sensing.settings import SensingError, SensingSettings
from pocketrec_agent.sensing.state import Choices, Now, State
from pocketrec_shared.places import Place, Places
from pocketrec_shared.position import Fix
from pocketrec_shared.privacy import TOPIC_OF_CONTEXT, Policy
from pocketrec_shared.ranking.query import Moment

#: The service saves at least twice in this time. Anything older is from a service that has stopped.
MAX_AGE_S = 20 * 60
_NOTHING = Now()
_state_in = lru_cache(maxsize=8)(State)


def current_moment(data_dir: Path, settings: SensingSettings) -> Moment:
    """The exact context now. What is switched off, paused or stale is missing from it."""
    (choices, now), settings, time_s = _saved_in(data_dir), as_assigned(data_dir, settings), time.time()
    context = dict(now.context)
    if settings.device_class:
        context["device"] = settings.device_class
    if (at := settings.fixed_at) and choices.pins and (label := Places((), choices.pins).label_at(Fix(at, 0), None)):
        context.setdefault("place", label)
    if time_s > now.at_until_s:
        context.pop("activity", None)
    at = at or (now.at if time_s <= now.at_until_s else None)
    now = Now(time_s, at, context=context, link_kbps=now.link_kbps, memory_mb=now.memory_mb)
    return moment_of(now, choices.policy(kiosk=False), settings)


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


def outgoing_moment(moment: Moment, data_dir: Path, settings: SensingSettings, *, kiosk: bool) -> Moment:
    """What may leave the device of an event's context."""
    choices, now = _saved_in(data_dir)
    try:
        own = as_assigned(data_dir, settings)
        places = known_places(_state_in(data_dir), choices, own, kiosk=kiosk) if moment.at else Places()
    except SensingError:  # With no telling where home is, no position leaves.
        moment, places = replace(moment, at=None), Places()
    return choices.policy(kiosk=kiosk).reduce_moment(moment, places, in_zone=moment.at is None and now.in_zone)


def known_places(state: State, choices: Choices, settings: SensingSettings, *, kiosk: bool) -> Places:
    """A kiosk has nobody's home to learn. A person's fixed position is a long stay from the start."""
    places = Places(() if kiosk else state.places(choices), choices.pins)
    if not kiosk and (at := settings.fixed_at) and not places.find(Fix(at, 0.0), None):
        places.learned.append(Place(at))
    return places


def _saved_in(data_dir: Path) -> tuple[Choices, Now]:
    state = _state_in(data_dir)
    choices, now = _saved(state, state.revision("choices"), state.revision("now"))
    return choices, now if -60 <= time.time() - now.time_s <= MAX_AGE_S else _NOTHING


@lru_cache(maxsize=8)
def _saved(state: State, *_revisions: object) -> tuple[Choices, Now]:
    return state.choices_or_pause(), state.now()
