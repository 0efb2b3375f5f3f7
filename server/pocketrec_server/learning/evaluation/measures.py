"""Figures with intervals. A person's events are not independent of each other, so the unit of sampling is the user."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import stdtrit

from pocketrec_server.learning.dataset import Array

CONFIDENCE = 0.95
#: The spread of fewer users than this says too little about anybody else.
_LEAST_USERS = 5
#: These are errors, so lower is better. For every other metric higher is.
RATING_METRICS = ("rmse", "mae", "weighted_error", "reversal_rate")
#: Each is followed by the length of the list, as in `ndcg@10`.
LIST_METRICS = ("ndcg", "precision", "recall", "f", "event_ndcg", "event_hit")


class Figure(NamedTuple):
    """A value and, where it has one, its 95% interval over this many users."""

    value: float
    low: float | None = None
    high: float | None = None
    users: int | None = None

    def text(self, signed: bool = False) -> str:
        form = "+.4f" if signed else ".4f"
        interval = "too few users for an interval" if self.low is None else f"{self.low:{form}} to {self.high:{form}}"
        return f"{self.value:{form}} ({interval})"


@dataclass(frozen=True)
class Measure:
    """A ratio of two sums over users, or its root. Folds are pooled by adding."""

    amounts: Array
    weights: Array
    root: bool = False

    @classmethod
    def of(cls, users: Array, size: int, values: Array, weights: Array, root: bool = False) -> Self:
        """The weighted mean of values that each belong to one of `size` users. Anonymous rows count as one user."""
        rows = np.where(users < 0, np.intp(size - 1), users)
        return cls(np.bincount(rows, values * weights, size), np.bincount(rows, weights, size), root)

    def by_user(self) -> Measure:
        """The same with every user counting alike, however many values they have."""
        return Measure(self.amounts / np.where(self.weights > 0, self.weights, 1), (self.weights > 0) * 1.0)

    def __add__(self, other: Measure) -> Measure:
        return Measure(self.amounts + other.amounts, self.weights + other.weights, self.root)

    def __bool__(self) -> bool:
        return bool(self.weights.any())

    def figure(self) -> Figure:
        return _interval(*self._linearised(), self.weights > 0)

    def minus(self, other: Measure) -> Figure:
        """The difference, paired by user."""
        (value, influence), (other_value, other_influence) = self._linearised(), other._linearised()
        return _interval(value - other_value, influence - other_influence, self.weights + other.weights > 0)

    def _linearised(self) -> tuple[float, Array]:
        """The value, and each user's share of its sampling error by the delta method."""
        ratio = float(self.amounts.sum() / self.weights.sum())
        influence = (self.amounts - ratio * self.weights) / self.weights.sum()
        return (ratio**0.5, influence / (2 * ratio**0.5 or 1)) if self.root else (ratio, influence)


def _interval(value: float, influence: Array, present: Array) -> Figure:
    users = int(present.sum())
    if users < _LEAST_USERS:
        return Figure(value, users=users)
    margin = float(stdtrit(users - 1, (1 + CONFIDENCE) / 2) * np.sqrt(influence @ influence * users / (users - 1)))
    return Figure(value, value - margin, value + margin, users)
