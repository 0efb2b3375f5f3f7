"""Baskets: the sets of items that were chosen together."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pocketrec_server.learning.dataset import MISSING, NO_TIME, Array, Dataset, Events
from pocketrec_shared.actions import Action

#: A longer pause between two of a person's choices starts a new basket.
DEFAULT_GAP_S = 3600
_CHOICES = (Action.CHOOSE, Action.LIKE, Action.RATE)


@dataclass(frozen=True)
class Baskets:
    """Basket `b` holds `item[start[b]:start[b + 1]]`, each item once. The oldest basket comes first."""

    start: Array
    item: Array
    #: Beside `item`: a quantity, or a utility.
    amount: Array
    #: Whose each basket is.
    user: Array
    n_items: int

    def __len__(self) -> int:
        return len(self.user)

    @classmethod
    def of_entries(cls, basket: Array, item: Array, amount: Array, user: Array, n_items: int) -> Self:
        """From rows of (basket, item, amount). The amounts of an item that comes twice in a basket add up."""
        key, entry = np.unique(basket.astype(np.int64) * n_items + item, return_inverse=True)
        start = np.searchsorted(key, np.arange(len(user) + 1) * n_items)
        summed = np.bincount(entry, amount, len(key)).astype(np.float64)
        return cls(start, (key % max(n_items, 1)).astype(np.int32), summed, user, n_items)

    def basket_of_entry(self) -> Array:
        return np.repeat(np.arange(len(self)), np.diff(self.start))

    def keep(self, entries: Array) -> Self:
        """The same baskets with only the entries that a mask picks."""
        start = np.concatenate([[0], np.cumsum(entries)])[self.start]
        return replace(self, start=start, item=self.item[entries], amount=self.amount[entries])

    def between(self, first: int, end: int) -> Self:
        """Baskets `first` to `end`, the latter left out."""
        start = self.start[first : end + 1]
        entries = slice(start[0], start[-1])
        return type(self)(
            start - start[0], self.item[entries], self.amount[entries], self.user[first:end], self.n_items
        )


def baskets_of(events: Events, n_items: int, gap_s: int = DEFAULT_GAP_S) -> Baskets:
    """Each person's choices, likes and ratings, split at pauses; those without a time make one basket a person.

    Anonymous events are left out, since nothing says which of them belong together. The amounts are counts.
    """
    rows = np.flatnonzero(np.isin(events.action, _CHOICES) & (events.user != MISSING))
    rows = rows[np.lexsort((events.time_s[rows], events.user[rows]))]
    user, time_s = events.user[rows], events.time_s[rows]
    opens = np.ones(len(rows), bool)
    opens[1:] = (user[1:] != user[:-1]) | (np.diff(time_s) > gap_s) | np.diff(time_s == NO_TIME)
    by_age = np.argsort(time_s[opens], kind="stable")
    basket = np.argsort(by_age)[np.cumsum(opens) - 1]
    return Baskets.of_entries(basket, events.item[rows], events.count[rows], user[opens][by_age], n_items)


def priced_baskets(data: Dataset, gap_s: int = DEFAULT_GAP_S) -> tuple[Baskets, list[str]]:
    """The baskets of a data set, and the ids of their items. An amount is count times price; no price counts as 1."""
    price: Array = np.array([1 if item.price is None else item.price for item in data.items], np.float64)
    ids = in_reading_order(item.id for item in data.items)
    number = {name: index for index, name in enumerate(ids)}
    renumbered = np.array([number[item.id] for item in data.items], np.int32)
    events = data.events
    events = replace(events, item=renumbered[events.item], count=events.count * price[events.item])
    return baskets_of(events, len(ids), gap_s), ids


def in_reading_order(names: Iterable[str]) -> list[str]:
    """Whole numbers by value, then the rest as text. Items are numbered so, which settles ties and their order."""
    return sorted(
        names, key=lambda name: (0, len(name.lstrip("0")), name.lstrip("0"), name) if name.isdecimal() else (1, name)
    )
