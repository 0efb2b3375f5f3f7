"""Holds choices back from a fit, and asks for them again as a device would."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from pocketrec_server.learning.blend.tagging import with_tags_as_views
from pocketrec_server.learning.dataset import MISSING, NO_TIME, Array, Dataset, Events, pair_keys
from pocketrec_server.learning.export.history import Histories, event_weights, rating_scale
from pocketrec_server.learning.export.release import Release
from pocketrec_shared.actions import Action
from pocketrec_shared.ranking.query import Query
from pocketrec_shared.ranking.ranker import Person, Ranker

_HELD_SHARE = 0.15
#: Where there are times, this share of the earlier events is held out too: people also ask about the past.
_EARLIER_SHARE = 0.05
#: The shares of choices that are asked for with the history up to that moment, as on a device that is in use, and with
#: only the last few events and no votes, as for a newcomer. The rest have the history of the last release.
_LIVE_SHARE = 0.25
_NEWCOMER_SHARE = 0.08
_NEWCOMER_EVENTS = (0, 0, 1, 1, 2, 3, 5, 10, 20)


@dataclass(frozen=True)
class Case:
    """Somebody's request, and the items that they went on to choose."""

    person: Person
    query: Query
    chosen: Array


class Holdout:
    """The latest events where there are times. Otherwise whole situations, or whole pairs, at random."""

    def __init__(self, dataset: Dataset, repeats: bool, seed: int) -> None:
        events = dataset.events
        rng = np.random.default_rng(seed)
        pair = pair_keys(events.user, events.item)
        timed = events.time_s != NO_TIME
        since_s = np.quantile(events.time_s[timed], 1 - _HELD_SHARE) if timed.any() else 0
        self._by_time = bool(timed.sum() > len(events) / 2 and (events.time_s > since_s).sum() > timed.sum() / 20)
        group = (
            (_situations(events) if dataset.context and not self._by_time else np.arange(len(events)))
            if repeats
            else pair
        )
        groups, number = np.unique(group, return_inverse=True)
        self._held = (rng.random(len(groups)) < (_EARLIER_SHARE if self._by_time else _HELD_SHARE))[number]
        self._held |= self._by_time & (events.time_s > since_s)
        withheld = np.array([item.withheld for item in dataset.items])
        wanted = self._held & (event_weights(events, rating_scale(events)) > 0) & (events.action != Action.VISIT)
        wanted &= ~withheld[events.item]
        new_pairs = np.setdiff1d(pair[self._held], pair[~self._held])
        if not repeats:
            order = np.argsort(events.time_s, kind="stable")
            first = np.zeros(len(events), bool)
            first[order[np.unique(pair[order], return_index=True)[1]]] = True
            wanted &= first | (events.user == MISSING)
        #: The rows of the events that are worth asking for, shuffled.
        self.choices = rng.permutation(np.flatnonzero(wanted))
        tags = dataset.tags.take(~np.isin(pair_keys(dataset.tags.user, dataset.tags.item), new_pairs))
        self._dataset = whole = with_tags_as_views(dataset)
        self._histories, self._held = Histories(whole), np.pad(self._held, (0, len(whole.events) - len(events)))
        #: What a model may see.
        self.rest = replace(whole, events=whole.events.take(~self._held), tags=tags)

    def cases(self, release: Release, ranker: Ranker, rows: Array, varied: bool) -> Iterator[Case]:
        """`varied` mixes in people whose history is newer than the release, and newcomers."""
        events, rng = self._dataset.events, np.random.default_rng(0)
        rows = rows[np.argsort(events.user[rows], kind="stable")]
        users, starts = np.unique(events.user[rows], return_index=True)
        for user, own in zip(users.tolist(), np.split(rows, starts[1:]), strict=False):
            everything = np.empty(0, np.int64) if user == MISSING else self._histories.rows(user)
            arrays = ranker.arrays | release.personal(None if user == MISSING else user)
            released = Person(ranker, arrays, self._histories.of_rows(everything[~self._held[everything]]), True)
            alike: dict[str, tuple[Query, list[int]]] = {}
            for row in own.tolist():
                query, draw = Query(self._dataset.moment(events, row)), rng.random() if varied else 1
                before = everything[events.time_s[everything] < events.time_s[row]] if self._by_time else None
                if draw < _NEWCOMER_SHARE:
                    past = rng.permutation(everything[~self._held[everything]]) if before is None else before
                    last = past[max(len(past) - rng.choice(_NEWCOMER_EVENTS), 0) :]
                    yield Case(
                        Person(ranker, ranker.arrays, self._histories.of_rows(last), True), query, events.item[[row]]
                    )
                elif draw < _NEWCOMER_SHARE + _LIVE_SHARE and before is not None:
                    yield Case(Person(ranker, arrays, self._histories.of_rows(before), True), query, events.item[[row]])
                else:
                    alike.setdefault(repr(query.moment), (query, []))[1].append(row)
            for query, same in alike.values():
                yield Case(released, query, events.item[same])


def repeats_are_usual(events: Events) -> bool:
    """Whether people come back to items. With too few events to tell, they may."""
    named = events.take(events.user != MISSING)
    if len(named) < 50:
        return True
    if not np.isnan(named.rating).any():
        return False
    return len(np.unique(pair_keys(named.user, named.item))) < 0.95 * len(named)


def _situations(events: Events) -> Array:
    """A number for each distinct person and context."""
    key = events.user.astype(np.int64)
    for column in events.context.T:
        key = np.unique(pair_keys(key, column + 1), return_inverse=True)[1]
    return key
