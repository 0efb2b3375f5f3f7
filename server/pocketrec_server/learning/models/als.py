"""Implicit alternating least squares (Hu, Koren and Volinsky 2008), solved by conjugate gradient.

Minimises sum_ui (1 + c_ui) ([c_ui > 0] - p_u . q_i)^2 + penalty (|P|^2 + |Q|^2) over all cells.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numba
import numpy as np
from scipy import sparse

from pocketrec_server.learning.dataset import Array

_STEPS = 3
_CHUNKS = 16


@dataclass(frozen=True)
class AlsSettings:
    factors: int = 64
    penalty: float = 10.0
    epochs: int = 8


def fit_als(confidence: sparse.csr_array, settings: AlsSettings, seed: int) -> tuple[Array, Array]:
    """User and item factors for a [users, items] matrix of c_ui.

    They come in the basis in which Q'Q + penalty I is the identity. A person's vector is then the solution of
    (I + sum_i c_i q_i q_i') p = sum_i (1 + c_i) q_i, which needs no more of the model than their own items' factors.
    """
    by_user, by_item = confidence, confidence.T.tocsr()
    items = np.random.default_rng(seed).standard_normal((by_item.shape[0], settings.factors), np.float32) * np.float32(
        0.05
    )
    items[np.diff(by_item.indptr) == 0] = 0
    users = np.zeros((by_user.shape[0], settings.factors), np.float32)
    with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as pool:

        def solve(rows: sparse.csr_array, moving: Array, fixed: Array) -> tuple[Array, Array, Array]:
            """Both sides in the basis that whitens the fixed one, and the scale that leads out of it."""
            spectrum, rotation = np.linalg.eigh((fixed.T @ fixed).astype(np.float64))
            scale = np.sqrt(np.maximum(spectrum, 0) + settings.penalty)
            moving, fixed = (
                moving @ (rotation * scale).astype(np.float32),
                fixed @ (rotation / scale).astype(np.float32),
            )
            entries = rows.indptr.astype(np.int64), rows.indices.astype(np.int32), rows.data.astype(np.float32)
            list(pool.map(lambda chunk: _improve(*entries, moving, fixed, chunk), range(_CHUNKS)))
            return moving, fixed, scale.astype(np.float32)

        for _ in range(settings.epochs):
            users, items, scale = solve(by_user, users, items)
            items, users, scale = solve(by_item, items * scale, users / scale)
            items, users = items / scale, users * scale
        users, items, _ = solve(by_user, users, items)
    return users, items


@numba.njit(cache=True, nogil=True, fastmath=True)  # type: ignore[untyped-decorator]
def _improve(start: Array, column: Array, confidence: Array, moving: Array, fixed: Array, chunk: int) -> None:
    width = moving.shape[1]
    residual, direction, product = np.empty(width, np.float32), np.empty(width, np.float32), np.empty(width, np.float32)
    for row in range(chunk, len(moving), _CHUNKS):
        vector = moving[row]
        for f in range(width):
            residual[f] = -vector[f]
        for entry in range(start[row], start[row + 1]):
            other = fixed[column[entry]]
            _add(residual, np.float32(1) + confidence[entry] * (np.float32(1) - _dot(other, vector)), other)
        for f in range(width):
            direction[f] = residual[f]
        size = _dot(residual, residual)
        for _ in range(_STEPS):
            if size < 1e-12:
                break
            for f in range(width):
                product[f] = direction[f]
            for entry in range(start[row], start[row + 1]):
                other = fixed[column[entry]]
                _add(product, confidence[entry] * _dot(other, direction), other)
            step = size / _dot(direction, product)
            _add(vector, step, direction)
            _add(residual, -step, product)
            before, size = size, _dot(residual, residual)
            for f in range(width):
                direction[f] = residual[f] + size / before * direction[f]


@numba.njit(cache=True, fastmath=True, inline="always")  # type: ignore[untyped-decorator]
def _dot(left: Array, right: Array) -> np.float32:
    total = np.float32(0)
    for f in range(len(left)):
        total += left[f] * right[f]
    return total


@numba.njit(cache=True, fastmath=True, inline="always")  # type: ignore[untyped-decorator]
def _add(target: Array, factor: np.float32, source: Array) -> None:
    for f in range(len(target)):
        target[f] += factor * source[f]
