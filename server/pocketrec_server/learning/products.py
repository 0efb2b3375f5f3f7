"""The work of `sparse.top_products`."""

import numba
import numpy as np
from scipy import sparse

from pocketrec_server.learning.dataset import Array
from pocketrec_server.learning.threads import in_threads, spans

_LAST_COLUMN = 2**31 - 1


def best_products(
    left: sparse.csr_array, right: sparse.csr_array, k: int, min_terms: int, skip_diagonal: bool
) -> sparse.csr_array:
    left_start, *operands = (
        array
        for side in (left, right)
        for array in (side.indptr.astype(np.uint64), side.indices.astype(np.uint32), side.data.astype(np.float32))
    )
    width = right.shape[1]

    def block(span: tuple[int, int]) -> sparse.csr_array:
        first, end = span
        # Pages that are never written cost no memory.
        columns, values = (np.empty((end - first) * k, kind) for kind in (np.int32, np.float32))
        scratch = [np.zeros(width + 1, kind) for kind in (np.float32, np.int32, np.uint32, np.int64)]
        start, diagonal = np.zeros(end - first + 1, np.int32), first if skip_diagonal else width
        _fill(left_start[first : end + 1], *operands, k, min_terms, diagonal, *scratch, start, columns, values)
        best = sparse.csr_array((values[: start[-1]], columns[: start[-1]], start), shape=(end - first, width))
        best.sort_indices()
        return best

    return sparse.vstack(in_threads(block, spans(left.shape[0])), "csr")


@numba.njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _fill(
    left_start: Array,
    left_column: Array,
    left_value: Array,
    right_start: Array,
    right_column: Array,
    right_value: Array,
    k: int,
    min_terms: int,
    diagonal: int,
    total: Array,
    terms: Array,
    touched: Array,
    keys: Array,
    start: Array,
    columns: Array,
    values: Array,
) -> None:
    """Fills `start`, `columns` and `values`. The first row leaves out the column `diagonal`, and so on."""
    for row in range(len(left_start) - 1):
        found = 0
        for entry in range(left_start[row], left_start[row + 1]):
            inner, weight = left_column[entry], left_value[entry]
            for other in range(right_start[inner], right_start[inner + 1]):
                column = right_column[other]
                touched[found] = column
                found += terms[column] == 0
                terms[column] += 1
                total[column] += weight * right_value[other]
        # Positive floats are in the order of their bits, so one whole number orders by value and then by column.
        kept = 0
        for place in range(found):
            column = touched[place]
            keys[kept] = (np.int64(np.float32(total[column]).view(np.int32)) << 32) + (_LAST_COLUMN - column)
            kept += (total[column] > 0) & (terms[column] >= min_terms) & (column != diagonal + row)
            total[column], terms[column] = 0, 0
        # Quickselect. It swaps whatever the comparison says, as a branch would be guessed wrong half the time.
        low, high = 0, kept - 1
        while low < k <= high:
            middle = (low + high) // 2
            pivot, keys[middle], edge = keys[middle], keys[high], low
            for place in range(low, high):
                key = keys[place]
                keys[place], keys[edge] = keys[edge], key
                edge += key > pivot
            keys[high], keys[edge] = keys[edge], pivot
            low, high = (edge + 1, high) if edge < k else (low, edge - 1)
        first = start[row]
        start[row + 1] = first + min(kept, k)
        for place in range(start[row + 1] - first):
            columns[first + place] = _LAST_COLUMN - (keys[place] & _LAST_COLUMN)
            values[first + place] = np.int32(keys[place] >> 32).view(np.float32)
