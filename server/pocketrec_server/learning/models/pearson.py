"""Neighbours' mean-centred ratings. Similarities are worked out a row at a time and never stored.

Rows are users and columns items for user-based filtering, and the other way round for item-based filtering.
"""

import numpy as np
from numba import njit
from scipy import sparse

from pocketrec_server.learning.dataset import Array
from pocketrec_server.learning.models.base import Predictions
from pocketrec_server.learning.models.feedback import inverse

Parts = tuple[Array, Array, Array]


class Pearson:
    """r = the row's mean + the weighted mean of (r_v - mean_v) over the most similar rows v that rated the column.

    The weight is the Pearson correlation over the c columns in common, times c / (c + shrink), if positive. It needs
    two such columns. It and a mean need `min_common` columns, and a prediction needs `min_voters` rows.
    """

    def __init__(
        self, ratings: sparse.csr_array, neighbours: int, shrink: float, min_common: int = 1, min_voters: int = 1
    ) -> None:
        sizes = np.diff(ratings.indptr)
        self.means = np.where(sizes >= min_common, ratings.sum(axis=1) / np.maximum(sizes, 1), ratings.data.mean())
        self.by_row = ratings.copy()
        self.by_row.data -= np.repeat(self.means, sizes)
        self.by_column = self.by_row.T.tocsr()
        self.neighbours, self.min_voters = neighbours, min_voters
        self.similarity = _parts(self.by_row), _parts(self.by_column), float(shrink), max(min_common, 2)

    def pairs(self, rows: Array, columns: Array) -> Predictions:
        rows, columns = rows % len(self.means), columns.astype(np.int64) % self.by_row.shape[1]
        order = np.argsort(rows, kind="stable")
        votes = _pairs(order, rows.astype(np.int64), columns, self.neighbours, *self.similarity)
        return self._predictions(self.means[rows], votes)

    def grid(self, rows: Array, columns: Array) -> Predictions:
        """[rows, columns]."""
        wanted = _parts(self.by_column[columns].T.tocsr())
        votes = _grid(rows.astype(np.int64) % len(self.means), wanted, len(columns), self.neighbours, *self.similarity)
        return self._predictions(self.means[rows, None], votes)

    def _predictions(self, means: Array, votes: Array) -> Predictions:
        covered = votes[..., 2] >= self.min_voters
        return Predictions(means + votes[..., 0] * inverse(votes[..., 1] * covered), covered)


def _parts(matrix: sparse.csr_array) -> Parts:
    # Unsigned indices spare the compiled loops a check for negative ones.
    return matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32), matrix.data


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _similar(
    row: int, by_row: Parts, by_column: Parts, shrink: float, min_common: int, sums: Array
) -> tuple[Array, Array]:
    """The rows with a positive weight, and those weights. `sums` is [rows, 6] of zeros, and is left so."""
    (starts, columns, values), (column_starts, rows, column_values) = by_row, by_column
    met, size = np.empty(len(sums) + 1, np.uint32), 0
    for n in range(starts[row], starts[row + 1]):
        x = values[n]
        for m in range(column_starts[columns[n]], column_starts[columns[n] + 1]):
            other, y = rows[m], column_values[m]
            met[size] = other
            size += sums[other, 0] == 0
            sums[other, 0] += 1
            sums[other, 1] += x
            sums[other, 2] += y
            sums[other, 3] += x * x
            sums[other, 4] += y * y
            sums[other, 5] += x * y
    weights, kept = np.empty(size, np.float32), 0
    for n in range(size):
        other = met[n]
        c, x, y = sums[other, 0], sums[other, 1], sums[other, 2]
        covariance = c * sums[other, 5] - x * y
        # Rounding can leave a covariance of zero, such as that with constant ratings, a hair above it.
        if other != row and c >= min_common and covariance > 1e-10 * c * (sums[other, 3] + sums[other, 4]):
            spread = np.sqrt((c * sums[other, 3] - x * x) * (c * sums[other, 4] - y * y))
            met[kept], weights[kept] = other, covariance * c / (spread * (c + shrink))
            kept += 1
        sums[other] = 0
    return met[:kept], weights[:kept]


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _pairs(
    order: Array, rows: Array, columns: Array, k: int, by_row: Parts, by_column: Parts, shrink: float, min_common: int
) -> Array:
    """[pairs, 3]: the sum of weighted ratings, of weights and of voters. `order` brings equal rows together."""
    starts, raters, values = by_column
    size = len(by_row[0]) - 1
    votes, sums = np.zeros((len(rows), 3), np.float32), np.zeros((size, 6))
    weight_of, weights, ratings = np.zeros((3, size + 1), np.float32)
    others, current = np.empty(0, np.uint32), -1
    for n in order:
        if rows[n] != current:
            current = rows[n]
            weight_of[others] = 0
            others, similarity = _similar(current, by_row, by_column, shrink, min_common, sums)
            weight_of[others] = similarity
        found = 0
        for m in range(starts[columns[n]], starts[columns[n] + 1]):
            weights[found], ratings[found] = weight_of[raters[m]], values[m]
            found += weights[found] > 0
        least, ties = _kth_largest(weights[:found], k) if found > k else (np.float32(0), 0)
        for m in range(found):
            tied = weights[m] == least
            votes_here = (weights[m] > least) | (tied & (ties > 0))
            ties -= tied
            votes[n, 0] += votes_here * weights[m] * ratings[m]
            votes[n, 1] += votes_here * weights[m]
        votes[n, 2] = min(found, k)
    return votes


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _kth_largest(weights: Array, k: int) -> tuple[np.float32, int]:
    """That weight, and how many of the k largest equal it. Positive floats sort as their bits do, so bisect those."""
    bits, least = weights.view(np.int32), np.zeros(1, np.int32)
    for place in range(30, -1, -1):
        trial, reaching = np.int32(least[0] | 1 << place), np.int32(0)
        for n in range(len(bits)):
            reaching = np.int32(reaching + (bits[n] >= trial))
        if reaching >= k:
            least[0] = trial
        if reaching == k:
            break
    ties = k
    for n in range(len(bits)):
        ties -= bits[n] > least[0]
    return least.view(np.float32)[0], ties


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _grid(
    rows: Array, wanted: Parts, width: int, k: int, by_row: Parts, by_column: Parts, shrink: float, min_common: int
) -> Array:
    """[rows, width, 3], as `_pairs` gives. `wanted` is `by_row` with only the columns asked for."""
    starts, columns, values = wanted
    votes, sums = np.zeros((len(rows), width, 3), np.float32), np.zeros((len(starts) - 1, 6))
    for n in range(len(rows)):
        others, weights = _similar(rows[n], by_row, by_column, shrink, min_common, sums)
        # The heaviest first, and of equal weights the lower row.
        for place in np.argsort(others - (weights.view(np.int32).astype(np.int64) << 32)):
            other, weight = others[place], weights[place]
            for m in range(starts[other], starts[other + 1]):
                column = columns[m]
                if votes[n, column, 2] < k:
                    votes[n, column, 0] += weight * values[m]
                    votes[n, column, 1] += weight
                    votes[n, column, 2] += 1
    return votes
