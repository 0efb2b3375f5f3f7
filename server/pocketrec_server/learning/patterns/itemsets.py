"""What the miners return, and the plumbing that they share."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numba import njit

from pocketrec_server.learning.dataset import Array
from pocketrec_server.learning.patterns.baskets import Baskets
from pocketrec_shared.errors import PocketRecError

#: The most itemsets, or rules, in one answer.
MAX_PATTERNS = 10_000_000
#: A key of a hash table is multiplied by this odd number, and its high bits are the slot.
SCRAMBLER = 0x2545F4914F6CDD1D


class MiningError(PocketRecError):
    """A setting that makes no sense, or whose answer would be too large or take too long."""


@dataclass(frozen=True)
class Itemsets:
    """Itemset `s` is `item[start[s]:start[s + 1]]`, in ascending order. The highest value comes first."""

    start: Array
    item: Array
    #: A support, or a utility.
    value: Array

    def __len__(self) -> int:
        return len(self.value)

    def __iter__(self) -> Iterator[tuple[tuple[int, ...], float]]:
        for first, end, value in zip(self.start, self.start[1:], self.value.tolist(), strict=False):
            yield tuple(self.item[first:end].tolist()), value


def ranked(baskets: Baskets, order: Array) -> tuple[Array, Array, Array]:
    """The baskets with item `order[r]` renamed `r` and all others left out: starts, ascending items, amounts."""
    rank = np.full(baskets.n_items, -1, np.int32)
    rank[order] = np.arange(len(order))
    return _ranked(baskets.start, rank[baskets.item], baskets.amount, len(order))


@njit(cache=True, nogil=True)
def _ranked(start: Array, rank: Array, amount: Array, n_ranks: int) -> tuple[Array, Array, Array]:
    """Two counting sorts: by rank, and back by basket."""
    rank_start, new_start = np.zeros(n_ranks + 1, np.int64), np.zeros(len(start), np.int64)
    for basket in range(len(start) - 1):
        new_start[basket + 1] = new_start[basket]
        for entry in range(start[basket], start[basket + 1]):
            if rank[entry] >= 0:
                rank_start[rank[entry] + 1] += 1
                new_start[basket + 1] += 1
    for r in range(n_ranks):
        rank_start[r + 1] += rank_start[r]
    owner, source = np.empty(new_start[-1], np.int32), np.empty(new_start[-1], np.int32)
    for basket in range(len(start) - 1):
        for entry in range(start[basket], start[basket + 1]):
            if rank[entry] >= 0:
                owner[rank_start[rank[entry]]], source[rank_start[rank[entry]]] = basket, entry
                rank_start[rank[entry]] += 1
    new_rank, new_amount, free = np.empty(len(owner), np.int32), np.empty(len(owner), amount.dtype), new_start.copy()
    for j in range(len(owner)):
        new_rank[free[owner[j]]], new_amount[free[owner[j]]] = rank[source[j]], amount[source[j]]
        free[owner[j]] += 1
    return new_start, new_rank, new_amount


@njit(cache=True, nogil=True)
def with_room(table: Array, rows: int) -> Array:
    """The table itself, or a copy that has at least so many rows."""
    if rows <= len(table):
        return table
    larger = np.empty((2 * rows, table.shape[1]), table.dtype)
    old, new = table.reshape(-1), larger.reshape(-1)
    for cell in range(len(old)):
        new[cell] = old[cell]
    return larger
