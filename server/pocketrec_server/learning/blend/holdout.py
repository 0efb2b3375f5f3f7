"""Holds choices back from a fit, and asks for them again as a device would."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from pocketrec_server.learning.blend.tagging import with_tags_as_views
from pocketrec_server.learning.dataset import MISSING, NO_TIME, Array, Dataset, Events, Tags, pair_keys
from pocketrec_server.learning.export.history import Histories, event_weights, rating_scale
from pocketrec_server.learning.export.hours import DAY_S
from pocketrec_server.learning.export.release import Release
from pocketrec_server.learning.models.feedback import among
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
#: These shares of everybody's requests, and of newcomers', are made without their position, as by a device with no fix.
_UNPLACED_SHARE, _UNPLACED_NEWCOMER_SHARE = 0.08, 0.35
_RUN_EVENTS = 8


@dataclass(frozen=True)
class Case:
    """Somebody's request, and the items that they went on to choose."""

    person: Person
    query: Query
    chosen: Array


class Holdout:
    """The latest events where there are times. Otherwise whole situations, or whole pairs, at random."""

    def __init__(self, dataset: Dataset, repeats: bool, seed: int) -> None:
        events, rng = dataset.events, np.random.default_rng(seed)
        self._dataset = whole = with_tags_as_views(dataset)
        self._histories = Histories(whole)
        timed = events.time_s != NO_TIME
        since_s = np.quantile(events.time_s[timed], 1 - _HELD_SHARE) if timed.any() else 0
        self._by_time = bool(timed.sum() > len(events) / 2 and (events.time_s > since_s).sum() > timed.sum() / 20)
        rows: Array = np.arange(len(events), dtype=np.int32)
        self._sitting, self._run = _sittings(events) if self._by_time and not repeats else (rows, rows)
        wanted = (event_weights(events, rating_scale(events)) > 0) & (events.action != Action.VISIT)
        wanted &= ~np.array([item.withheld for item in dataset.items])[events.item]
        if repeats:
            group = _situations(events) if dataset.context and not self._by_time else rows
        else:
            first = _first_of_pair(events)
            group = self._run[first]
            wanted &= (first == rows) | (events.user == MISSING)
        held = (rng.random(len(events)) < (_EARLIER_SHARE if self._by_time else _HELD_SHARE))[group]
        held |= self._by_time & (events.time_s > since_s)
        choices = np.flatnonzero(wanted & held)
        #: The rows of the events that are worth asking for. Their runs are shuffled.
        self.choices = choices[np.argsort(rng.random(len(events))[self._run[choices]], kind="stable")]
        self._held = np.pad(held, (0, len(whole.events) - len(events)))
        #: What a model may see.
        self.rest = replace(whole, events=whole.events.take(~self._held), tags=_tags_without(dataset, held))

    def cases(self, release: Release, ranker: Ranker, rows: Array, varied: bool) -> Iterator[Case]:
        """`varied` mixes in histories that are newer than the release, newcomers, and requests with no position."""
        events, rng = self._dataset.events, np.random.default_rng(0)
        for user, own in _grouped(rows, events.user[rows]):
            everything = np.empty(0, np.int64) if user == MISSING else self._histories.rows(user)
            released, times_s = everything[~self._held[everything]], events.time_s[everything]
            arrays = ranker.arrays | release.personal(None if user == MISSING else user)
            alike: dict[str, tuple[Query, list[Array]]] = {}
            for first, run in _grouped(own, self._run[own]):
                draw = rng.random() if varied else 1
                unplaced_share = _UNPLACED_NEWCOMER_SHARE if draw < _NEWCOMER_SHARE else _UNPLACED_SHARE
                placed = not varied or rng.random() >= unplaced_share
                before = everything[: np.searchsorted(times_s, events.time_s[first])]
                if draw < _NEWCOMER_SHARE:
                    past = before if self._by_time else rng.permutation(released)
                    last = past[max(len(past) - rng.choice(_NEWCOMER_EVENTS), 0) :]
                    yield Case(self._person(ranker, ranker.arrays, last), self._query(first, placed), events.item[run])
                elif draw < _NEWCOMER_SHARE + _LIVE_SHARE and self._by_time:
                    yield Case(self._person(ranker, arrays, before), self._query(first, placed), events.item[run])
                else:
                    query = self._query(self._sitting[first], placed)
                    alike.setdefault(repr(query.moment), (query, []))[1].append(run)
            if alike:
                person = self._person(ranker, arrays, released)
                yield from (Case(person, query, events.item[np.concatenate(runs)]) for query, runs in alike.values())

    def _person(self, ranker: Ranker, arrays: Mapping[str, Array], history: Array) -> Person:
        return Person(ranker, arrays, self._histories.of_rows(history), True)

    def _query(self, row: int, placed: bool) -> Query:
        moment = self._dataset.moment(self._dataset.events, row)
        return Query(moment if placed else replace(moment, at=None))


def repeats_are_usual(events: Events) -> bool:
    """Whether people come back to items. With too few events to tell, they may."""
    named = events.user != MISSING
    if named.sum() < 50:
        return True
    few = 0.05 * named.sum()
    # Data that is nearly all ratings does not show it: an item is often rated once for each context.
    if np.isnan(events.rating[named]).sum() <= few:
        return False
    return bool((np.diff(np.sort(pair_keys(events.user, events.item)[named])) == 0).sum() > few)


def _situations(events: Events) -> Array:
    """A number for each distinct person and context."""
    key = events.user.astype(np.int64)
    for column in events.context.T:
        key = np.unique(pair_keys(key, column + 1), return_inverse=True)[1]
    return key


def _sittings(events: Events) -> tuple[Array, Array]:
    """For each event, the rows that open its sitting and its run.

    A sitting is what somebody did on one day in one place and context, such as rating a shelf of films one evening.
    One list would have served for all of it. A run is a few events in a row of one sitting.
    """
    order = np.lexsort((events.time_s, events.user)).astype(np.int32)
    opens = np.zeros(len(order), bool)
    columns: list[Array] = [events.user, events.time_s // DAY_S, events.lat, events.lon, *events.context.T]
    for column in columns:
        opens[1:] |= np.diff(np.nan_to_num(column[order])) != 0
    place: Array = np.arange(len(order), dtype=np.int32)
    start = np.maximum.accumulate(place * opens)
    sitting, run = np.empty((2, len(order)), np.int32)
    sitting[order], run[order] = order[start], order[place - (place - start) % _RUN_EVENTS]
    return sitting, run


def _first_of_pair(events: Events) -> Array:
    """For each event, the row of the earliest one of that person and item."""
    order = np.argsort(events.time_s, kind="stable")
    _, earliest, pair = np.unique(pair_keys(events.user, events.item)[order], return_index=True, return_inverse=True)
    first = np.empty(len(order), np.int32)
    first[order] = order[earliest][pair]
    return first


def _tags_without(dataset: Dataset, held: Array) -> Tags:
    """A person's tags on an item would give away that they chose it, where all their events on it are held out."""
    if not len(dataset.tags):
        return dataset.tags
    pair, tagged = (pair_keys(rows.user, rows.item) for rows in (dataset.events, dataset.tags))
    return dataset.tags.take(among(tagged, pair[~held]) | ~among(tagged, pair))


def _grouped(rows: Array, keys: Array) -> Iterator[tuple[int, Array]]:
    order = np.argsort(keys, kind="stable")
    rows, end = rows[order], 0
    for key, count in Counter(keys[order].tolist()).items():
        yield key, rows[end : (end := end + count)]
