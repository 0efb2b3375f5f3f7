"""When the server trains by itself, and whom it tries the result on."""

import json
import math
from dataclasses import dataclass

from pocketrec_server.store import facts, fleet, releases
from pocketrec_server.store.database import Connection
from pocketrec_server.store.events import DAY_S, has_items, last_event_id
from pocketrec_server.store.policy import policy
from pocketrec_server.store.releases import Release
from pocketrec_server.store.rollouts import Stage

_LAST_TRAINING = "last_training"


@dataclass(frozen=True)
class Outlook:
    #: Since the last training began, whatever came of it.
    new_events: int
    needed_events: int
    not_before_s: int
    due: bool


def outlook(connection: Connection, now_s: int) -> Outlook:
    rules, current = policy(connection), releases.current_release(connection)
    trained_up_to, trained_s = json.loads(facts.fact(connection, _LAST_TRAINING) or "[0, 0]")
    trained_s = min(trained_s, now_s)
    new = max(last_event_id(connection) - trained_up_to, 0)
    if current is None:  # Devices have no list at all, so items alone are enough.
        needed, not_before_s = 0, trained_s + 3600
    elif rules.at_hour is None:
        needed = max(rules.min_events, math.ceil(rules.min_growth * current.report.get("events", 0)))
        not_before_s = trained_s + int(rules.every_h * 3600)
    else:
        needed, not_before_s = 1, trained_s + DAY_S - (trained_s - rules.at_hour * 3600) % DAY_S
        if now_s // 3600 % 24 != rules.at_hour:
            not_before_s = now_s + (rules.at_hour * 3600 - now_s) % DAY_S
    due = rules.automatic and new >= needed and now_s >= not_before_s and not operator_stepped_in(connection, current)
    return Outlook(new, needed, not_before_s, due and has_items(connection))


def note_training(connection: Connection, up_to_event_id: int, now_s: int) -> None:
    facts.set_fact(connection, _LAST_TRAINING, json.dumps([up_to_event_id, now_s]))


def operator_stepped_in(connection: Connection, expected: Release | None) -> bool:
    """Whether an operator's own trial is open, or another release than the expected one was put back."""
    trial, current = releases.trial_release(connection), releases.current_release(connection)
    return bool(trial and not trial.automatic) or bool(expected and current and current.id < expected.id)


def first_stage(connection: Connection) -> Stage | None:
    """None means everybody at once."""
    rules = policy(connection)
    if rules.first_group is not None and rules.first_group in fleet.groups(connection):
        return Stage(groups=[rules.first_group])
    return Stage(share=rules.first_share) if rules.first_share else None
