"""A person's history: how it is written into a profile, and what every fold-in graph makes of it."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from pocketrec_server.learning.dataset import MISSING, Dataset, Events
from pocketrec_server.learning.export.arrays import summed
from pocketrec_server.learning.export.builder import Builder, compute
from pocketrec_server.learning.export.value import Value
from pocketrec_shared.actions import Action
from pocketrec_shared.context import context_token
from pocketrec_shared.ranking.history import COLUMNS, History
from pocketrec_shared.runtime import Array

#: Only the latest events keep a row each, so that a list takes no longer as the years go by.
DETAILED_EVENTS = 2000
WEIGHTS = {
    Action.CHOOSE: 1.0,
    Action.VIEW: 0.25,
    Action.LIKE: 2.0,
    Action.DISLIKE: -2.0,
    Action.RATE: 1.0,
    Action.NEVER: -2.0,
    Action.VISIT: 0.5,
}
#: A rating's weight runs evenly between these, from the bottom of the scale to its top.
RATING_WEIGHTS = (-1.5, 2.5)


def rating_scale(events: Events) -> Array:
    """The lowest and highest rating, but for a few that may be mistyped. 1 to 5 while they are too few to tell."""
    ratings = np.sort(events.rating[~np.isnan(events.rating)])
    stray = len(ratings) // 2000 + 1
    if len(ratings) >= 50 and ratings[stray] < ratings[-1 - stray]:
        return ratings[[stray, -1 - stray]]
    return np.array([ratings.min(initial=1), ratings.max(initial=5)], np.float32)


def event_weight(action: Value, rating: Value, scale: Array) -> Value:
    """How much an event speaks for its item or, below 0, against it."""
    weight = action.graph.constant([WEIGHTS[action] for action in Action])[action.whole()]
    share = ((rating - scale[0]) / (scale[1] - scale[0])).clip(0, 1)
    low, high = RATING_WEIGHTS
    return (rating.is_nan() | (weight < 0)).where(weight, share * (high - low) + low)


def event_weights(events: Events, scale: Array) -> Array:
    arrays: dict[str, Array] = {"action": events.action, "rating": events.rating}
    return compute(lambda g: {"weight": event_weight(g["action"], g["rating"], scale)}, arrays)["weight"]


class Histories:
    """Everybody's events, by person and time."""

    def __init__(self, dataset: Dataset) -> None:
        events = self._events = dataset.events
        self._order = np.lexsort((events.time_s, events.user))
        self._edges = np.searchsorted(events.user[self._order], np.arange(len(dataset.users) + 1))
        self._names = list(dataset.context)
        # The last token answers for MISSING.
        self._tokens = [
            np.array([*(context_token(name, value) for value in values), 0]) for name, values in dataset.context.items()
        ]

    def rows(self, user: int) -> Array:
        """The person's rows of the events, oldest first."""
        return self._order[self._edges[user] : self._edges[user + 1]]

    def of(self, user: int) -> History:
        return self.of_rows(self.rows(user))

    def of_rows(self, rows: Array) -> History:
        events = self._events.take(rows)
        used = np.flatnonzero((events.context != MISSING).any(axis=0))
        context = np.zeros((len(events), len(used)), np.int64)
        for column, name in enumerate(used):
            context[:, column] = self._tokens[name][events.context[:, name]]
        columns = (events.item, events.action, events.rating, events.count, np.ones(len(events)), events.time_s)
        more = (events.utc_offset_s, events.lat, events.lon, np.zeros(len(events)))
        arrays: dict[str, Array] = {
            name: cast(Array, column).astype(dtype)
            for (name, dtype), column in zip(COLUMNS.items(), columns + more, strict=True)
        }
        history = History({**arrays, "history_context": context}, [self._names[name] for name in used])
        return _merge_oldest(history) if len(history) > DETAILED_EVENTS else history


def _merge_oldest(history: History) -> History:
    """Of the old events with one item and action the latest stays, and carries the count of them all."""
    old = len(history) - DETAILED_EVENTS
    key = history.arrays["history_item"][:old].astype(np.int64) * len(Action) + history.arrays["history_action"][:old]
    _, from_end, group = np.unique(key[::-1], return_index=True, return_inverse=True)
    latest = old - 1 - from_end
    arrays = dict(history.arrays)
    for name in ("history_count", "history_occasions"):
        arrays[name] = arrays[name].copy()
        arrays[name][latest] = np.bincount(group, history.arrays[name][:old][::-1])
    return History(arrays, history.context_names).take(np.append(np.sort(latest), np.arange(old, len(history))))


@dataclass(frozen=True)
class Own:
    """The history inside a graph, oldest event first, and the distinct items in it.

    A blank event of weight 0 comes last, and its item -1 has slot 0. So nothing is ever empty, and slot 0 answers for
    every item that the person has not met.
    """

    g: Builder
    #: [slots]: the item, and how many events have come after its newest one.
    item: Value
    since: Value
    #: [events]
    slot: Value
    weight: Value

    @classmethod
    def of(cls, g: Builder, scale: Array) -> Own:
        item, place, slot, _ = g.node("Unique", [_events(g, "item", -1).whole().reversed()], [np.int64] * 4)
        weight = event_weight(g["history_action"], g["history_rating"], scale)
        return cls(g, item, place - 1, slot.reversed(), g.concat([weight, [0]]))

    def events(self, column: str, blank: float = 0) -> Value:
        return _events(self.g, column, blank)

    def total(self, per_event: Value) -> Value:
        """[slots]: the sum over each item's events."""
        return self.g.full(self.item.size(), 0).put(self.slot, per_event, add=True)

    def did(self, *actions: Action) -> Value:
        """[events]"""
        return self.g.constant([action in actions for action in Action]).pick(self.events("action").whole())

    def latest(self, per_event: Value) -> Value:
        """[slots]: the value of each item's newest event."""
        return per_event.pick(-2 - self.since)

    def latest_of(self, counts: Value, per_event: Value) -> Value:
        """[slots]: the value of each item's newest event that counts, or 0. It is slow where many items have one."""

        def of_some() -> Value:
            slots, places, _, _ = self.g.node("Unique", [self.slot[counts].reversed()], [np.int64] * 4)
            return summed(self.g, self.item.size(), slots, per_event[counts].reversed().pick(places))

        return self.g.when(counts.real().sum().to(bool), of_some, lambda: self.g.full(self.item.size(), 0))

    def common_state(self) -> dict[str, Value]:
        # A later like lifts it, also from a device that cannot undo it.
        barred = self.latest_of(self.did(Action.NEVER, Action.LIKE), self.did(Action.NEVER).real())
        return {"own_item": self.item, "never_item": self.item[barred.to(bool)]}


def _events(g: Builder, column: str, blank: float) -> Value:
    return g.concat([g[f"history_{column}"], [blank]])
