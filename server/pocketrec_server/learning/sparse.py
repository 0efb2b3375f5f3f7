"""Sparse products that keep only each row's best entries, so that no square matrix is ever dense."""

import numpy as np
from scipy import sparse

from pocketrec_server.learning.dataset import Array, pair_keys

#: Longer rows are sampled when neighbours are sought, which keeps the work linear in the number of events.
MAX_ROW = 1000


def matrix(rows: Array, columns: Array, values: Array | float, shape: tuple[int, int]) -> sparse.csr_array:
    """A float32 matrix in which repeated entries are summed."""
    data = np.broadcast_to(np.asarray(values, np.float32), rows.shape)
    return sparse.csr_array((data, (np.asarray(rows, np.int32), np.asarray(columns, np.int32))), shape=shape)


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
    """Each row's `k` largest positive entries. Of equal ones the lower column wins."""
    rows = with_values(rows, np.maximum(rows.data, 0))
    rows.sort_indices()
    row = row_of_entry(rows)
    # Positive floats are in the order of their bits.
    order = np.argsort(pair_keys(row, -rows.data.view(np.int32)), kind="stable")
    rows.data[order[np.arange(rows.nnz) - rows.indptr[row] >= k]] = 0
    rows.eliminate_zeros()
    return rows


def sampled_rows(rows: sparse.csr_array, most: int = MAX_ROW) -> sparse.csr_array:
    """About `most` entries of each longer row, always the same ones."""
    lengths = np.diff(rows.indptr)
    if lengths.max(initial=0) <= most:
        return rows
    draws = np.random.default_rng(0).random(rows.nnz) * np.repeat(lengths, lengths)
    return with_values(rows, rows.data * (draws < most))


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
    from pocketrec_server.learning.products import best_products  # A catalogue is built without numba.

    return best_products(left, right, min(k, right.shape[1]), min_terms, skip_diagonal)
