"""The ratings of a data set in the form that the predictor learns from, and what may be told of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pocketrec_server.learning.dataset import MIN_CONTRIBUTORS, MISSING, Array, Dataset, Events
from pocketrec_server.learning.models.feedback import people
from pocketrec_shared.context import context_token
from pocketrec_shared.errors import TrainingError

_USUAL_SCALES = ((1, 5), (0, 5), (0, 10), (0, 100))


class Scale(NamedTuple):
    """Inside the predictor a rating is `(rating - centre) / spread`."""

    centre: float
    spread: float
    low: float
    high: float


@dataclass(frozen=True)
class Observed:
    """A row for each rating, by user and then by time.

    Three rows follow the data set's own: the user `stranger`, who rated nothing, the user `anonymous`, who holds all
    ratings without a name and counts as nobody, and the item `unknown`.
    """

    user: Array
    item: Array
    value: Array
    time_s: Array
    #: [ratings, names]. Code `d` says that name `d` has no value, and `len(names) + j` stands for `tokens[j]`.
    context: Array
    context_names: Sequence[str]
    tokens: Array
    name_of_token: Array
    scale: Scale
    stranger: int
    unknown: int

    @property
    def anonymous(self) -> int:
        return self.stranger + 1

    @property
    def n_codes(self) -> int:
        return len(self.context_names) + len(self.tokens)

    def public(self, group: Array, n_groups: int) -> Array:
        """For each group of ratings, whether enough different people are in it for its average to ship."""
        return people(np.where(self.user == self.anonymous, MISSING, self.user), group, n_groups) >= MIN_CONTRIBUTORS


def observe(data: Dataset) -> Observed:
    rows = np.flatnonzero(np.isfinite(data.events.rating))
    if not len(rows):
        raise TrainingError("there are no ratings to learn from")
    stranger = len(data.users)
    user = np.where(data.events.user == MISSING, stranger + 1, data.events.user)
    rows = rows[np.lexsort((data.events.time_s[rows], user[rows]))]
    events = data.events.take(rows)
    scale = _scale(events)
    value = ((events.rating.astype(np.float64) - scale.centre) / scale.spread).astype(np.float32)
    context = _context(data, events)
    return Observed(user[rows], events.item, value, events.time_s, *context, scale, stranger, len(data.items))


def _scale(events: Events) -> Scale:
    rating, named = events.rating.astype(np.float64), events.user != MISSING
    firsts = np.unique(events.user[named], return_index=True)[1]
    if len(firsts) < MIN_CONTRIBUTORS:
        # Even the mean would be one person's, so only the kind of scale shows.
        reach = 10 ** np.ceil(np.log10(max(np.abs(rating).max(), 1)))
        low, high = next(
            (low, high)
            for low, high in (*_USUAL_SCALES, (-reach, reach))
            if low <= rating.min() <= rating.max() <= high
        )
        return Scale((low + high) / 2, (high - low) / 4, low, high)
    low = np.sort(np.minimum.reduceat(rating[named], firsts))[MIN_CONTRIBUTORS - 1]
    high = np.sort(np.maximum.reduceat(rating[named], firsts))[-MIN_CONTRIBUTORS]
    centre = rating.mean()
    return Scale(centre, rating.std() or 1.0, min(low, centre), max(high, centre))


def _context(data: Dataset, events: Events) -> tuple[Array, list[str], Array, Array]:
    """Keeps the names that vary. A value of too few people counts as none."""
    names: list[str] = []
    tokens: list[int] = []
    name_of_token: list[int] = []
    columns = []
    for (name, values), column in zip(data.context.items(), events.context.T, strict=True):
        public = np.flatnonzero(people(events.user, column, len(values)) >= MIN_CONTRIBUTORS)
        token_of_value = np.full(len(values) + 1, MISSING, np.int32)
        token_of_value[public] = len(tokens) + np.arange(len(public))
        token = token_of_value[column]
        if token.min() < token.max():
            tokens += [context_token(name, values[value]) for value in public.tolist()]
            name_of_token += [len(names)] * len(public)
            names.append(name)
            columns.append(token)
    found = np.array(columns, np.int32).reshape(len(names), len(events)).T
    codes = np.where(found == MISSING, np.arange(len(names), dtype=np.int32), found + len(names))
    return codes, names, np.array(tokens, np.int64), np.array(name_of_token, np.int64)
