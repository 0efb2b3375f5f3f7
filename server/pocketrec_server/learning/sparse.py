"""Sparse products that keep only each row's best entries, so that no square matrix is ever dense."""

import numba
import numpy as np
from scipy import sparse

from pocketrec_server.learning.dataset import Array

#: Longer rows are sampled when neighbours are sought, which keeps the work linear in the number of events.
MAX_ROW = 1000


def matrix(rows: Array, columns: Array, values: Array | float, shape: tuple[int, int]) -> sparse.csr_array:
    """A float32 matrix in which repeated entries are summed."""
    data = np.broadcast_to(np.asarray(values, np.float32), rows.shape)
    return sparse.csr_array((data, (rows.astype(np.int32), columns.astype(np.int32))), shape=shape)


def with_values(pattern: sparse.csr_array, values: Array) -> sparse.csr_array:
    """The same entries with other values. Those that are 0 go."""
    result = sparse.csr_array((values.astype(np.float32), pattern.indices, pattern.indptr), pattern.shape, copy=True)
    result.eliminate_zeros()
    return result


def row_of_entry(rows: sparse.csr_array) -> Array:
    return np.repeat(np.arange(rows.shape[0], dtype=np.int32), np.diff(rows.indptr))


def scaled_rows(rows: sparse.csr_array, divisors: Array) -> sparse.csr_array:
    return with_values(rows, rows.data / np.maximum(divisors, 1e-12)[row_of_entry(rows)])


def unit_rows(rows: sparse.csr_array) -> sparse.csr_array:
    return scaled_rows(rows, np.sqrt(rows.power(2).sum(axis=1)))


def top_entries(rows: sparse.csr_array, k: int) -> sparse.csr_array:
    """Each row's `k` largest positive entries."""
    return top_products(rows, sparse.eye_array(rows.shape[1], dtype=np.float32, format="csr"), k)


def sampled_rows(rows: sparse.csr_array, most: int = MAX_ROW) -> sparse.csr_array:
    """About `most` entries of each longer row, always the same ones."""
    lengths = np.diff(rows.indptr)[row_of_entry(rows)]
    return with_values(rows, rows.data * (np.random.default_rng(0).random(rows.nnz) * lengths < most))


def cosine_neighbours(rows: sparse.csr_array, k: int, min_shared: int = 1) -> sparse.csr_array:
    """For each row the `k` others of highest cosine, of those that share at least `min_shared` columns with it."""
    unit = unit_rows(rows)
    return top_products(unit, unit.T.tocsr(), k, min_shared, skip_diagonal=True)


def top_products(
    left: sparse.csr_array, right: sparse.csr_array, k: int, min_terms: int = 1, skip_diagonal: bool = False
) -> sparse.csr_array:
    """Each row's `k` largest positive entries of `left @ right`, of those summed from at least `min_terms` terms.

    Of equal entries the lower column wins.
    """
    operands = [
        array
        for side in (left, right)
        for array in (side.indptr.astype(np.int64), side.indices.astype(np.int32), side.data.astype(np.float32))
    ]
    start, columns, values = _top_products(*operands, right.shape[1], k, min_terms, skip_diagonal)
    result = sparse.csr_array((values, columns, start), shape=(left.shape[0], right.shape[1]))
    result.sort_indices()
    return result


@numba.njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _top_products(
    left_start: Array,
    left_column: Array,
    left_value: Array,
    right_start: Array,
    right_column: Array,
    right_value: Array,
    width: int,
    k: int,
    min_terms: int,
    skip_diagonal: bool,
) -> tuple[Array, Array, Array]:
    height, k = len(left_start) - 1, min(k, width)
    start = np.zeros(height + 1, np.int64)
    # Pages that are never written cost no memory.
    columns, values = np.empty(height * k, np.int32), np.empty(height * k, np.float32)
    total, terms, touched = np.zeros(width, np.float32), np.zeros(width, np.int32), np.empty(width + 1, np.int32)
    for row in range(height):
        found = 0
        for entry in range(left_start[row], left_start[row + 1]):
            inner, weight = left_column[entry], left_value[entry]
            for other in range(right_start[inner], right_start[inner + 1]):
                column = right_column[other]
                touched[found] = column
                found += terms[column] == 0
                terms[column] += 1
                total[column] += weight * right_value[other]
        # A heap, the worst entry at its root, is kept in the row's own place in the result.
        first, kept = start[row], 0
        for place in range(found):
            column = touched[place]
            value, enough = total[column], terms[column] >= min_terms
            total[column], terms[column] = 0, 0
            if value <= 0 or not enough or (skip_diagonal and column == row):
                continue
            if kept < k:
                at = kept
                kept += 1
                while at and _worse(value, column, values[first + (at - 1) // 2], columns[first + (at - 1) // 2]):
                    values[first + at], columns[first + at] = (
                        values[first + (at - 1) // 2],
                        columns[first + (at - 1) // 2],
                    )
                    at = (at - 1) // 2
            elif k and _worse(values[first], columns[first], value, column):
                at = 0
                while 2 * at + 1 < k:
                    child = first + 2 * at + 1
                    if 2 * at + 2 < k and _worse(values[child + 1], columns[child + 1], values[child], columns[child]):
                        child += 1
                    if _worse(value, column, values[child], columns[child]):
                        break
                    values[first + at], columns[first + at] = values[child], columns[child]
                    at = child - first
            else:
                continue
            values[first + at], columns[first + at] = value, column
        start[row + 1] = first + kept
    return start, columns[: start[height]], values[: start[height]]


@numba.njit(cache=True, inline="always")  # type: ignore[untyped-decorator]
def _worse(value: float, column: int, other_value: float, other_column: int) -> bool:
    return value < other_value or (value == other_value and column > other_column)
