"""What the miners return, and the plumbing that they share."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numba import njit

from pocketrec_server.learning.dataset import Array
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


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def with_room(table: Array, rows: int) -> Array:
    """The table itself, or a copy that has at least so many rows."""
    if rows <= len(table):
        return table
    larger = np.empty((2 * rows, table.shape[1]), table.dtype)
    old, new = table.reshape(-1), larger.reshape(-1)
    for cell in range(len(old)):
        new[cell] = old[cell]
    return larger
