"""Events in the shapes that models read. Tables have a last row for the stranger, whose index `MISSING` is -1."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from pocketrec_server.learning.dataset import MISSING, Array, Dataset, Events, pair_keys
from pocketrec_server.learning.sparse import scaled_rows
from pocketrec_shared.actions import Action
from pocketrec_shared.errors import TrainingError

#: For each choice, how many random items a rating model is told were not chosen.
UNCHOSEN = 3
#: So many outgrow the cache. Sorting them by random keys is then quicker than swapping them.
_MANY_ROWS = 2**19


def is_rated(events: Events) -> bool:
    """Whether this is rating data: at least half of the events, views and sensed visits aside, hold a rating."""
    deliberate = (events.action != int(Action.VIEW)) & (events.action != int(Action.VISIT))
    return bool(2 * np.count_nonzero(np.isfinite(events.rating)) >= (np.count_nonzero(deliberate) or 1))


def is_choice(events: Events) -> Array:
    """For each event, whether the person took the item up, and at no time turned it down."""
    refusal = (events.action == int(Action.DISLIKE)) | (events.action == int(Action.NEVER))
    pairs = pair_keys(events.user, events.item)
    return np.asarray(~refusal & ~among(pairs, pairs[refusal & (events.user != MISSING)]))


def among(keys: Array, others: Array) -> Array:
    """`np.isin`, which is ten times slower on keys that lie far apart."""
    if not (len(keys) and len(others)):
        return np.zeros(len(keys), bool)
    others = np.sort(others)
    return np.asarray(others.take(others.searchsorted(keys), mode="clip") == keys)


def table(rows: Array, columns: Array, shape: tuple[int, int], values: Array | None = None) -> sparse.csr_array:
    """The sums of `values` by row and column or, with none, a 1 for each distinct pair. `MISSING` rows are left out."""
    named = rows != MISSING
    weights = np.ones(named.sum(), np.float32) if values is None else values[named]
    matrix = sparse.csr_array((weights, (rows[named].astype(np.int32), columns[named].astype(np.int32))), shape)
    if values is None:
        matrix.data[:] = 1
    return matrix


def shape_of(data: Dataset) -> tuple[int, int]:
    return len(data.users) + 1, len(data.items)


def chosen(data: Dataset) -> sparse.csr_array:
    """[users + 1, items]: 1 where the person took the item up."""
    events = data.events.take(is_choice(data.events))
    return table(events.user, events.item, shape_of(data))


def counts(data: Dataset) -> sparse.csr_array:
    """[users + 1, items]: how often the person took the item up."""
    events = data.events.take(is_choice(data.events))
    return table(events.user, events.item, shape_of(data), events.count)


def ratings(data: Dataset) -> sparse.csr_array:
    """[users + 1, items]: the person's mean rating of the item. A rating of 0 is a stored entry."""
    events = data.events.take(np.isfinite(data.events.rating))
    sums = table(events.user, events.item, shape_of(data), events.rating.astype(np.float64))
    sums.data /= table(events.user, events.item, shape_of(data), np.ones(len(events))).data
    return sums


def people(users: Array, things: Array, size: int) -> Array:
    """For each of `size` things, how many named people its rows come from. Rows with a `MISSING` thing are left out."""
    named = users != MISSING
    return np.asarray(np.diff(table(things[named], users[named], (size, users.max(initial=0) + 1)).indptr))


def popularity(data: Dataset, min_people: int) -> Array:
    """[items]: each item's share of all choices, sensed visits aside, or 0 if too few people made them.

    Nothing links two anonymous events, so each stands for a person.
    """
    events, size = data.events.take(is_choice(data.events) & (data.events.action != Action.VISIT)), len(data.items)
    choices = np.bincount(events.item, minlength=size)
    if min_people > 1:
        anonymous = np.bincount(events.item[events.user == MISSING], minlength=size)
        choices *= people(events.user, events.item, size) + anonymous >= min_people
    return (choices / max(int(choices.sum()), 1)).astype(np.float32)


def trust(data: Dataset) -> sparse.csr_array:
    """[users + 1, users + 1]: the weight with which the row trusts the column. Nobody counts as trusting themselves."""
    edges = data.trust.take((data.trust.user != data.trust.trusted) & (data.trust.weight > 0))
    size = len(data.users) + 1
    return table(edges.user, edges.trusted, (size, size), edges.weight)


def inverse(amounts: Array) -> Array:
    """1 / amounts, and 0 where the amount is 0."""
    return np.divide(1, amounts, out=np.zeros(amounts.shape, np.float32), where=amounts != 0)


def shares(matrix: sparse.csr_array) -> sparse.csr_array:
    """Each row divided by its sum."""
    return scaled_rows(matrix, matrix.sum(axis=1))


def _shuffle(rows: Array, rng: np.random.Generator) -> None:
    if len(rows) < _MANY_ROWS:
        rng.shuffle(rows)
    else:
        rows |= rng.integers(2**31, size=len(rows)) << 32
        rows.sort()
        rows &= 2**32 - 1


@dataclass(frozen=True)
class Targets:
    """What a rating model is fitted to, in random order: `rating = mean + unit * value`.

    Data without ratings becomes a 1 for each choice and a 0 for `UNCHOSEN` random items beside it. `unit` is the power
    of two nearest to the ratings' deviation, so one learning rate suits any scale, and stars stay as they are.
    """

    user: Array
    item: Array
    value: Array
    #: The event that each row comes from.
    event: Array
    #: The rows whose item is a random one.
    drawn: Array
    mean: float
    unit: float

    @classmethod
    def of(cls, data: Dataset, rng: np.random.Generator, by_user: bool = False) -> Self:
        events = data.events
        rated = is_rated(events)
        rows = np.flatnonzero((events.user != MISSING) & (np.isfinite(events.rating) | (not rated)))
        if not len(rows):
            raise TrainingError("this model needs events of named users, and the data has none")
        if rated:
            _shuffle(rows, rng)
            value, drawn = events.rating.take(rows), np.zeros(len(rows), bool)
        else:
            chosen, observed = is_choice(events), len(rows)
            rows = np.concatenate([rows, np.repeat(rows[chosen[rows]], UNCHOSEN)])
            order = rng.permutation(len(rows))
            rows, drawn = rows[order], order >= observed
            value = (chosen[rows] & ~drawn).astype(np.float32)
        if by_user:
            order = np.argsort(events.user[rows], kind="stable")
            rows, value, drawn = rows[order], value[order], drawn[order]
        mean, unit = float(value.mean(dtype=np.float64)), 2.0 ** round(np.log2(float(value.std()) or 1))
        user, item = events.user.take(rows), events.item.take(rows)
        targets = cls(user, item, (value - mean) / unit, rows, np.flatnonzero(drawn), mean, unit)
        targets.redraw(len(data.items), rng)
        return targets

    def redraw(self, items: int, rng: np.random.Generator) -> None:
        self.item[self.drawn] = rng.integers(items, size=len(self.drawn))
