"""Implicit alternating least squares (Hu, Koren and Volinsky 2008), solved by conjugate gradient.

Minimises sum_ui (1 + c_ui) ([c_ui > 0] - p_u . q_i)^2 + penalty (|P|^2 + |Q|^2) over all cells. Each side is solved in
a basis that whitens the other, where the empty cells and the penalty add only the identity to every row's equations.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numba
import numpy as np
from scipy import sparse

from pocketrec_server.learning.dataset import Array
from pocketrec_server.learning.models.lanes import Width, load, padded, store, total, width_of

_STEPS = 3
_INITIAL_DEVIATION = np.float32(0.05)
#: Without any penalty, more factors than there are items would have no one solution.
_LEAST_PENALTY = 1e-3
#: A thread is worth waking for this many entries.
_ENTRIES_PER_TASK = 100_000


@dataclass(frozen=True)
class AlsSettings:
    factors: int = 64
    penalty: float = 10.0
    epochs: int = 8


class _Side:
    """The users or the items that have entries. The others' vectors are zero, and cost nothing."""

    def __init__(self, matrix: sparse.csr_array, met: Array, other_met: Array, vectors: Array) -> None:
        self.met, self._factors = met, vectors.shape[1]
        self._table, self._spare = padded(vectors), padded(vectors)
        start = np.append(matrix.indptr[:-1][met], matrix.nnz).astype(np.uint64)
        column = (np.cumsum(other_met) - 1).astype(np.uint32)[matrix.indices]
        self._entries = start, column, matrix.data.astype(np.float32)
        self._edges = np.append(np.searchsorted(start, np.arange(0, matrix.nnz, _ENTRIES_PER_TASK)), len(vectors))

    @property
    def vectors(self) -> Array:
        """Without the padding. Rounding errors must not get into it, where they would grow into further factors."""
        return self._table[:, : self._factors]

    def transform(self, matrix: Array) -> None:
        np.matmul(self.vectors, matrix.astype(np.float32), self._spare[:, : self._factors])
        self._table, self._spare = self._spare, self._table

    def improve(self, fixed: _Side, pool: ThreadPoolExecutor) -> None:
        task = partial(_improve, *self._entries, self._table, fixed._table, width_of(self._table))
        list((pool.map if len(self._edges) > 2 else map)(task, self._edges[:-1], self._edges[1:]))

    def all_rows(self) -> Array:
        vectors = np.zeros((len(self.met), self._factors), np.float32)
        vectors[self.met] = self.vectors
        return vectors


def fit_als(confidence: sparse.csr_array, settings: AlsSettings, seed: int) -> tuple[Array, Array]:
    """User and item factors for a [users, items] matrix of c_ui.

    They come in the basis in which Q'Q + penalty I is the identity. A person's vector is then the solution of
    (I + sum_i c_i q_i q_i') p = sum_i (1 + c_i) q_i, which needs no more of the model than their own items' factors.
    """
    by_user, by_item, factors = confidence, confidence.T.tocsr(), settings.factors
    met_users, met_items = (np.diff(matrix.indptr) > 0 for matrix in (by_user, by_item))
    drawn = np.random.default_rng(seed).standard_normal((len(met_items), factors), np.float32)[met_items]
    users = _Side(by_user, met_users, met_items, np.zeros((met_users.sum(), factors), np.float32))
    items = _Side(by_item, met_items, met_users, drawn * _INITIAL_DEVIATION)
    # The fixed side's vectors are its factors times this, and the moving side's are its factors over this.
    scale = np.ones(factors)
    with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as pool:
        for moving, fixed in [(users, items), (items, users)] * settings.epochs + [(users, items)]:
            spectrum, rotation = np.linalg.eigh(fixed.vectors.T @ fixed.vectors / np.outer(scale, scale))
            before, scale = scale[:, None], np.sqrt(np.maximum(spectrum, 0) + max(settings.penalty, _LEAST_PENALTY))
            moving.transform(before * rotation * scale)
            fixed.transform(rotation / before / scale)
            moving.improve(fixed, pool)
    return users.all_rows(), items.all_rows()


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")  # type: ignore[untyped-decorator]
def _improve(
    start: Array, column: Array, confidence: Array, moving: Array, fixed: Array, width: Width, first: int, end: int
) -> None:
    for row in range(first, end):
        vector = load(moving, row, width)
        residual = np.float32(-1) * vector
        for entry in range(start[row], start[row + 1]):
            other = load(fixed, column[entry], width)
            residual += (np.float32(1) + confidence[entry] * (np.float32(1) - total(other * vector))) * other
        direction, size = residual, total(residual * residual)
        for _ in range(_STEPS):
            if size < 1e-12:
                break
            product = direction
            for entry in range(start[row], start[row + 1]):
                other = load(fixed, column[entry], width)
                product += confidence[entry] * total(other * direction) * other
            step = size / total(direction * product)
            vector += step * direction
            residual -= step * product
            before, size = size, total(residual * residual)
            direction = residual + size / before * direction
        store(moving, row, vector)
