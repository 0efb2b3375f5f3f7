"""Trust-k. Despite its name it reads no trust."""

import numpy as np
from numba import njit

from pocketrec_server.learning.dataset import MISSING, Array, Dataset
from pocketrec_server.learning.models.base import Cases
from pocketrec_server.learning.models.fusion import Fusion
from pocketrec_server.learning.models.ordering import id_places


class TrustK(Fusion):
    """Each candidate is the point (user-based, item-based score), and the list is the k best by fused score.

    They are sought in the k-skyband, which holds them for every share. Ties go by the sum of the two, and then by id.
    """

    def fit(self, data: Dataset) -> None:
        super().fit(data)
        self.places = id_places(data)

    def top(self, cases: Cases, k: int, allowed: Array) -> Array:
        users, position = np.unique(cases.user, return_inverse=True)
        by_user, by_item = self.coordinates(users)
        by_user[~self.served[users]] = by_item[~self.served[users]] = self.popularity
        top = np.full((len(cases), k), MISSING, np.int32)
        for case, row in enumerate(position):
            items = np.flatnonzero(allowed[case])
            items = items[skyband(by_user[row, items], by_item[row, items], k)]
            x, y = by_user[row, items], by_item[row, items]
            top[case, : len(items)] = items[np.lexsort((self.places[items], -x - y, -self.fused(x, y)))][:k]
        return top


def skyband(x: Array, y: Array, k: int) -> Array:
    """The positions of the points that fewer than k others dominate, by Sort-Filter-Skyline."""
    if np.isnan(x).any() or np.isnan(y).any():
        raise ValueError("a point of a skyband cannot be NaN")
    kept: Array = _filter(np.lexsort((-y, -x, -x - y)), x, y, k)
    return kept


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _filter(order: Array, x: Array, y: Array, k: int) -> Array:
    """In `order` a dominator comes first, so only points already kept need be counted."""
    kept, size, last, dominators = np.empty_like(order), 0, -1, 0
    for point in order:
        # Equal points are neighbours in the order and share their fate. Without this, many of them would be slow.
        if last < 0 or x[point] != x[last] or y[point] != y[last]:
            dominators, last = 0, point
            for other in kept[:size]:
                dominators += x[other] >= x[point] and y[other] >= y[point]
                if dominators == k:
                    break
        kept[size] = point
        size += dominators < k
    return kept[:size]
