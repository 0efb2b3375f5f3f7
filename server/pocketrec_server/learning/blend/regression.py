"""Each item regressed on its neighbours: a sparse form of EASE (Steck 2019).

    w_i = (X_n' X_n + penalty I)^-1 X_n' x_i

X is the binary matrix of who chose what, and n the neighbours of i. Unlike cosines, these weights do not count the same
evidence again for every neighbour that shares it.
"""

import numba
import numpy as np

from pocketrec_server.learning.crowd import NEIGHBOURS, Crowd
from pocketrec_server.learning.dataset import Array
from pocketrec_server.learning.sparse import row_of_entry
from pocketrec_server.learning.threads import in_threads, spans

_PENALTY = 50.0
#: Where an item's neighbours have more choices than this between them, a sample of the people stands for all.
_MOST_ENTRIES = 16_000
#: An item's weights are rounded to about this many steps either way. That ranks as well, and compresses to a third.
_STEPS = 8


def regression_weights(crowd: Crowd) -> Array:
    """A weight beside each entry of `crowd.neighbours`."""
    shuffled = np.random.default_rng(0).permutation(crowd.shape[0])
    choosers = crowd.common_affinity[shuffled].T.tocsr()
    choosers.sort_indices()
    neighbours = crowd.neighbours.indptr.astype(np.int64), crowd.neighbours.indices.astype(np.int32)
    columns = choosers.indptr.astype(np.int64), choosers.indices.astype(np.int32)
    weights = np.zeros(crowd.neighbours.nnz, np.float32)

    def regress(span: tuple[int, int]) -> None:
        users, size = len(shuffled), NEIGHBOURS + 1
        had, length = np.empty((users, size), np.uint8), np.zeros(users, np.uint8)
        _regress(*span, *neighbours, *columns, had, length, np.empty((size, size), "f"), np.empty(size, "i"), weights)

    in_threads(regress, spans(crowd.shape[1]))
    row, largest = row_of_entry(crowd.neighbours), np.full(crowd.shape[1], 1e-4, np.float32)
    np.maximum.at(largest, row, np.abs(weights))
    step = np.exp2(np.round(np.log2(largest / _STEPS)))[row]
    rounded: Array = np.round(weights / step).astype(np.int8) * step
    return rounded


@numba.njit(cache=True, nogil=True, fastmath=True)  # type: ignore[untyped-decorator]
def _regress(
    first: int,
    end: int,
    start: Array,
    neighbour: Array,
    chooser_start: Array,
    chooser: Array,
    had: Array,
    length: Array,
    gram: Array,
    row: Array,
    weights: Array,
) -> None:
    """Fills in the weights of the items from `first` to `end`.

    `had` and `length` hold, for each user, which of the neighbours seen so far they chose. The item itself comes last.
    """
    users = len(length)
    for item in range(first, end):
        size, entries = start[item + 1] - start[item], 0
        for at in range(size + 1):
            row[at] = neighbour[start[item] + at] if at < size else item
            entries += chooser_start[row[at] + 1] - chooser_start[row[at]]
        sampled = users * _MOST_ENTRIES / (entries + 1e-9)
        for at in range(size + 1):
            for other in range(at + 1):
                gram[at, other] = 0
            for user in chooser[chooser_start[row[at]] : chooser_start[row[at] + 1]]:
                if user >= sampled:
                    break
                had[user, length[user]] = at
                length[user] += 1
                for earlier in range(length[user]):
                    gram[at, had[user, earlier]] += 1
        for at in range(size + 1):
            for user in chooser[chooser_start[row[at]] : chooser_start[row[at] + 1]]:
                if user >= sampled:
                    break
                length[user] = 0
            for other in range(at):
                gram[other, at] = gram[at, other]
        solution = weights[start[item] : start[item + 1]]
        for _ in range(20):  # Gauss-Seidel
            for at in range(size):
                rest = gram[size, at] - _PENALTY * solution[at]
                for other in range(size):
                    rest -= gram[at, other] * solution[other]
                solution[at] += rest / (gram[at, at] + _PENALTY)
