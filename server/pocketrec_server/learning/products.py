"""The compiled loop of `sparse.top_products`."""

import numba
import numpy as np

from pocketrec_server.learning.dataset import Array

_LAST_COLUMN = 2**31 - 1


@numba.njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def fill_top_products(
    left_start: Array,
    left_column: Array,
    left_value: Array,
    right_start: Array,
    right_column: Array,
    right_value: Array,
    k: int,
    min_terms: int,
    skip_diagonal: bool,
    total: Array,
    terms: Array,
    touched: Array,
    keys: Array,
    start: Array,
    columns: Array,
    values: Array,
) -> None:
    """Fills `start`, `columns` and `values`. The four arrays before them are scratch; the first two begin as zeros."""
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
            kept += (total[column] > 0) & (terms[column] >= min_terms) & ((column != row) | (not skip_diagonal))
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
