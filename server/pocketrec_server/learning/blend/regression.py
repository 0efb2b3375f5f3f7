"""Each item regressed on its neighbours: a sparse form of EASE (Steck 2019).

    w_i = (X_n' X_n + penalty I)^-1 X_n' x_i

X is the binary matrix of who chose what, and n the neighbours of i. Unlike cosines, these weights do not count the same
evidence again for every neighbour that shares it.
"""

import numba
import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from pocketrec_server.learning.crowd import NEIGHBOURS, Crowd
from pocketrec_server.learning.dataset import Array
from pocketrec_server.learning.sparse import row_of_entry
from pocketrec_server.learning.threads import in_threads, spans

_PENALTY = 50.0
#: Where an item's neighbours have more choices than this between them, a sample of the people stands for all.
_MOST_ENTRIES = 16_000
#: An item's weights are rounded to about this many steps either way. That ranks as well, and compresses to a third.
_STEPS = 8


def regression_weights(crowd: Crowd) -> tuple[Array, Array]:
    """An int8 level beside each entry of `crowd.neighbours`, and the weight of a level for each item."""
    shuffled = np.random.default_rng(0).permutation(crowd.shape[0])
    choosers = crowd.common_affinity[shuffled].T.tocsr()
    choosers.sort_indices()
    neighbours = crowd.neighbours.indptr.astype(np.int64), crowd.neighbours.indices.astype(np.int32)
    columns = choosers.indptr.astype(np.int64), choosers.indices.astype(np.uint32)
    weights = np.zeros(crowd.neighbours.nnz, np.float32)

    def regress(span: tuple[int, int]) -> None:
        had, met = np.zeros(len(shuffled), np.int64), np.empty(len(shuffled) + 1, np.uint32)
        gram, row = np.empty((NEIGHBOURS + 1, NEIGHBOURS + 1), np.float32), np.empty(NEIGHBOURS + 1, np.int32)
        _regress(*span, *neighbours, *columns, had, met, gram, row, weights)

    in_threads(regress, spans(crowd.shape[1]))
    row, largest = row_of_entry(crowd.neighbours), np.full(crowd.shape[1], 1e-4, np.float32)
    np.maximum.at(largest, row, np.abs(weights))
    step = np.exp2(np.round(np.log2(largest / _STEPS)))
    return np.round(weights / step[row]).astype(np.int8), step


@numba.njit(cache=True, nogil=True, fastmath=True)  # type: ignore[untyped-decorator]
def _regress(
    first: int,
    end: int,
    start: Array,
    neighbour: Array,
    chooser_start: Array,
    chooser: Array,
    had: Array,
    met: Array,
    gram: Array,
    row: Array,
    weights: Array,
) -> None:
    """Fills in the weights of the items from `first` to `end`.

    `had` has a bit for each of an item's neighbours that a user chose, and then one for the item: at most 63 in all.
    """
    users = len(had)
    for item in range(first, end):
        size, entries = start[item + 1] - start[item], 0
        for at in range(size + 1):
            row[at] = neighbour[start[item] + at] if at < size else item
            entries += chooser_start[row[at] + 1] - chooser_start[row[at]]
        sampled, found = users * _MOST_ENTRIES // (entries + (entries == 0)), 0
        for at in range(size + 1):
            count = 0
            for user in chooser[chooser_start[row[at]] : chooser_start[row[at] + 1]]:
                if user >= sampled:
                    break
                met[found] = user
                found += had[user] == 0
                had[user] |= 1 << at
                count += 1
            for other in range(at):
                gram[at, other] = 0
            gram[at, at] = count
        # Most people chose only one of them, and add to no pair.
        several = 0
        for place in range(found):
            user = met[several] = met[place]
            pairs = had[user] & (had[user] - 1) != 0
            had[user] *= pairs
            several += pairs
        for place in range(several):
            bits, had[met[place]] = had[met[place]], 0
            while bits:
                lowest, bits = trailing_zeros(bits), bits & (bits - 1)
                higher = bits
                while higher:
                    gram[trailing_zeros(higher), lowest] += 1
                    higher &= higher - 1
        for at in range(size + 1):
            for other in range(at):
                gram[other, at] = gram[at, other]
        solution = weights[start[item] : start[item + 1]]
        for _ in range(20):  # Gauss-Seidel
            for at in range(size):
                rest = gram[size, at] - _PENALTY * solution[at]
                for other in range(size):
                    rest -= gram[at, other] * solution[other]
                solution[at] += rest / (gram[at, at] + _PENALTY)
