"""The Gibbs steps for the vectors of one side, users or items, and for their prior."""

from functools import partial

import numpy as np
from numba import njit
from scipy.linalg import solve_triangular

from pocketrec_server.learning.dataset import Array
from pocketrec_server.learning.models.lanes import Width, load, padded, spread, store, total, width_of
from pocketrec_server.learning.ratings.features import Features

#: The Wishart prior counts as this many rows more than there are factors.
_PRIOR_ROWS = 20
#: The variance of each entry that it expects, times the square root of their number.
_PRIOR_VARIANCE = 0.28
#: The vectors of this many ratings fit the first cache, and are read there several times.
_RATINGS_AT_ONCE = 128


def facing(vectors: Array) -> Array:
    """What multiplies a vector of the other side: these, with a one in place of their bias."""
    faces = vectors.copy()
    faces[:, 0] = 1
    return faces


class Side:
    """Row `r` has a vector, its bias first, with the prior `N(features[r] @ coefficients, precision^-1)`.

    The coefficients of each block of features have a strength of their own, so a useless block fades away
    (Simm et al., Macau, 2015).
    """

    def __init__(
        self, row: Array, other_row: Array, features: Features, rank: int, random: np.random.Generator
    ) -> None:
        size = len(features.teaching)
        self._random, ratings = random, np.argsort(row, kind="stable").astype(np.uint32)
        self.counts = np.bincount(row, minlength=size)
        self._rows = (
            np.append(0, np.cumsum(self.counts)).astype(np.uint64),
            ratings,
            other_row[ratings].astype(np.uint32),
        )
        #: The inverse of the noise in a row's ratings, as a multiple of the usual.
        self.care = np.ones(size, np.float32)
        self._teaching = np.flatnonzero(features.teaching)

        blocks = [np.ones((size, 1)), *features.blocks]
        self._features = np.hstack(blocks, dtype=np.float32)
        self._teaching_features = self._features[self._teaching].astype(np.float64)
        self._gram = self._teaching_features.T @ self._teaching_features
        self._block = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
        self._strength = np.ones(len(blocks))

        self.draw = 0.1 * random.standard_normal((size, rank), np.float32)
        #: The mean of the distribution that `draw` came from.
        self.mean = np.zeros_like(self.draw)
        self.prior_mean = np.zeros_like(self.draw)
        self._precision = 10 * np.eye(rank, dtype=np.float32)

    def draw_vectors(self, other: Side, residual: Array, weight: Array) -> None:
        """Given the other side. `residual` is each rating less everything in the model, and is kept so."""
        partner = padded(facing(other.draw))
        noise = self._random.standard_normal(self.draw.shape, np.float32)
        prior = self._precision, self.prior_mean @ self._precision
        _draw_rows(*self._rows, partner, residual, weight, *prior, noise, self.draw, self.mean, width_of(partner))

    def squares(self, other: Side, residual: Array) -> Array:
        """For each row, the sum of its squared residuals, each times the other side's care."""
        sums = np.empty(len(self.care))
        _add_squares(*self._rows, other.care, residual, sums)
        return sums

    def draw_care(self, squares: Array, shape: float) -> None:
        """Under a gamma prior of this shape and mean 1. `squares` are in units of the usual noise."""
        self.care = (self._random.gamma(shape + self.counts / 2) / (shape + squares / 2)).astype(np.float32)

    def draw_prior(self) -> None:
        """The precision with the coefficients integrated out, then the coefficients, then their strengths."""
        vectors, random = self.draw[self._teaching].astype(np.float64), self._random
        rank = vectors.shape[1]
        lower = np.linalg.cholesky(self._gram + np.diag(self._strength[self._block]))
        whitened = partial(solve_triangular, lower, lower=True, check_finite=False)
        explained = whitened(self._teaching_features.T @ vectors)
        prior_rows = rank + _PRIOR_ROWS
        scatter = vectors.T @ vectors - explained.T @ explained
        scatter += np.eye(rank) * prior_rows * _PRIOR_VARIANCE / np.sqrt(rank)
        # Bartlett's construction of a Wishart draw.
        bartlett = np.tril(random.standard_normal((rank, rank)), -1)
        bartlett += np.diag(np.sqrt(random.chisquare(prior_rows + len(vectors) - np.arange(rank))))
        root = np.linalg.solve(np.linalg.cholesky(scatter).T, bartlett)
        coefficients = whitened(explained + random.standard_normal(explained.shape) @ np.linalg.inv(root), trans="T")
        squares = np.bincount(self._block, ((coefficients @ root) ** 2).sum(axis=1))
        self._strength[1:] = random.gamma(1 + rank * np.bincount(self._block) / 2, 1 / (1 + squares / 2))[1:]
        self._precision = (root @ root.T).astype(np.float32)
        self.prior_mean = self._features @ coefficients.astype(np.float32)

    def doubt(self, other: Side) -> float:
        """The variance of a rating that comes from knowing only a row's features."""
        partners = facing(other.draw[other.counts > 0])
        return float(np.trace(np.linalg.solve(self._precision, partners.T @ partners)) / len(partners))

    def covariance(self) -> Array:
        """How the vectors of rows differ when nothing is known of them."""
        return np.asarray(np.linalg.inv(self._precision) + np.cov(self.prior_mean[self._teaching].T, bias=True))


@njit(cache=True, fastmath=True, nogil=True, error_model="numpy")  # type: ignore[untyped-decorator]
def _draw_rows(
    start: Array,
    ratings: Array,
    partner_of: Array,
    partner: Array,
    residual: Array,
    weight: Array,
    precision: Array,
    pull: Array,
    noise: Array,
    draw: Array,
    mean: Array,
    width: Width,
) -> None:
    """Each row from its Gaussian conditional, through the Cholesky factor `U'U` of its precision.

    `partner_of` stands beside `ratings`, which lists those of each row from its `start`.
    """
    rank = partner.shape[1]
    upper, unit = np.empty((rank, rank), np.float32), np.empty((rank, rank), np.float32)
    for a in range(rank):
        store(unit, a, spread(0, width))
        unit[a, a] = 1
    weights = np.empty(_RATINGS_AT_ONCE, np.float32)
    solved, inverse = np.empty(rank, np.float32), np.empty(rank, np.float32)
    for row in range(len(draw)):
        step = load(pull, row, width)
        for a in range(rank):
            store(upper, a, load(precision, a, width))
            step -= draw[row, a] * load(precision, a, width)
        for first in range(start[row], start[row + 1], np.uint64(_RATINGS_AT_ONCE)):
            others = partner_of[first : min(first + np.uint64(_RATINGS_AT_ONCE), start[row + 1])]
            for j in range(len(others)):
                rating = ratings[first + np.uint64(j)]
                weights[j] = weight[rating]
                step += weights[j] * residual[rating] * load(partner, others[j], width)
            for a in range(np.uint64(0), np.uint64(rank), np.uint64(4)):
                # Four sums at a time stay in registers, and do not wait for each other.
                b, c, d = a + np.uint64(1), a + np.uint64(2), a + np.uint64(3)
                of_a, of_b = load(upper, a, width), load(upper, b, width)
                of_c, of_d = load(upper, c, width), load(upper, d, width)
                for j in range(len(others)):
                    other = others[j]
                    vector = weights[j] * load(partner, other, width)
                    of_a += partner[other, a] * vector
                    of_b += partner[other, b] * vector
                    of_c += partner[other, c] * vector
                    of_d += partner[other, d] * vector
                store(upper, a, of_a)
                store(upper, b, of_b)
                store(upper, c, of_c)
                store(upper, d, of_d)

        for a in range(rank):
            inverse[a] = np.float32(1) / np.sqrt(upper[a, a])
            line = inverse[a] * load(upper, a, width)
            store(upper, a, line)
            solved[a] = inverse[a] * total(step * load(unit, a, width))
            step -= solved[a] * line
            for below in range(a + 1, rank):
                store(upper, below, load(upper, below, width) - upper[a, below] * line)
        to_mean = to_draw = spread(0, width)
        for a in range(rank - 1, -1, -1):
            line, place = load(upper, a, width), inverse[a] * load(unit, a, width)
            to_mean += (solved[a] - total(line * to_mean)) * place
            to_draw += (solved[a] + noise[row, a] - total(line * to_draw)) * place
        store(mean, row, load(draw, row, width) + to_mean)
        store(draw, row, load(draw, row, width) + to_draw)
        for j in range(start[row], start[row + 1]):
            residual[ratings[j]] -= total(load(partner, partner_of[j], width) * to_draw)


@njit(cache=True, fastmath=True, nogil=True)  # type: ignore[untyped-decorator]
def _add_squares(start: Array, ratings: Array, partner_of: Array, care: Array, residual: Array, sums: Array) -> None:
    for row in range(len(sums)):
        summed = 0.0
        for j in range(start[row], start[row + 1]):
            summed += care[partner_of[j]] * residual[ratings[j]] * residual[ratings[j]]
        sums[row] = summed
