"""The Gibbs steps for the vectors of one side, users or items, and for their prior."""

import numpy as np
from numba import njit

from pocketrec_server.learning.dataset import Array
from pocketrec_server.learning.ratings.features import Features

#: The Wishart prior counts as this many rows more than there are factors.
_PRIOR_ROWS = 20
#: The variance of each entry that it expects, times the square root of their number.
_PRIOR_VARIANCE = 0.28


def facing(vectors: Array) -> Array:
    """What multiplies a vector of the other side: these, with a one in place of their bias."""
    return np.column_stack([np.ones(len(vectors), vectors.dtype), vectors[:, 1:]])


class Side:
    """Row `r` has a vector, its bias first, with the prior `N(features[r] @ coefficients, precision^-1)`.

    The coefficients of each block of features have a strength of their own, so a useless block fades away
    (Simm et al., Macau, 2015).
    """

    def __init__(self, row: Array, features: Features, rank: int, random: np.random.Generator) -> None:
        size = len(features.teaching)
        self.row, self._random = row, random
        self._ratings = np.argsort(row, kind="stable").astype(np.int32)
        self.counts = np.bincount(row, minlength=size)
        self._start = np.concatenate([[0], np.cumsum(self.counts)])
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

    def draw_vectors(self, other: "Side", residual: Array, weight: Array) -> None:
        """Given the other side. `residual` is each rating less everything in the model, and is kept so."""
        partner = facing(other.draw)
        noise = self._random.standard_normal(self.draw.shape, np.float32)
        rows = self._start, self._ratings, other.row
        prior = self._precision, self.prior_mean @ self._precision
        _draw_rows(*rows, partner, residual, weight, *prior, noise, self.draw, self.mean)

    def draw_prior(self) -> None:
        """The precision with the coefficients integrated out, then the coefficients, then their strengths."""
        vectors, random = self.draw[self._teaching].astype(np.float64), self._random
        rank = vectors.shape[1]
        whitener = np.linalg.inv(np.linalg.cholesky(self._gram + np.diag(self._strength[self._block])))
        explained = whitener @ (self._teaching_features.T @ vectors)
        prior_rows = rank + _PRIOR_ROWS
        scatter = vectors.T @ vectors - explained.T @ explained
        scatter += np.eye(rank) * prior_rows * _PRIOR_VARIANCE / np.sqrt(rank)
        # Bartlett's construction of a Wishart draw.
        bartlett = np.tril(random.standard_normal((rank, rank)), -1)
        bartlett += np.diag(np.sqrt(random.chisquare(prior_rows + len(vectors) - np.arange(rank))))
        root = np.linalg.solve(np.linalg.cholesky(scatter).T, bartlett)
        coefficients = whitener.T @ (explained + random.standard_normal(explained.shape) @ np.linalg.inv(root))
        squares = np.bincount(self._block, ((coefficients @ root) ** 2).sum(axis=1))
        self._strength[1:] = random.gamma(1 + rank * np.bincount(self._block) / 2, 1 / (1 + squares / 2))[1:]
        self._precision = (root @ root.T).astype(np.float32)
        self.prior_mean = self._features @ coefficients.astype(np.float32)

    def doubt(self, other: "Side") -> float:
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
) -> None:
    """Each row from its Gaussian conditional, through the Cholesky factor `U'U` of its precision."""
    rank = partner.shape[1]
    longest = 1
    for row in range(len(draw)):
        longest = max(longest, start[row + 1] - start[row])
    design, target = np.zeros((longest, rank), np.float32), np.zeros(longest, np.float32)
    upper = np.empty((rank, rank), np.float32)
    step, change = np.empty(rank, np.float32), np.empty(rank, np.float32)
    for row in range(len(draw)):
        own = ratings[start[row] : start[row + 1]]
        for a in range(rank):
            step[a] = pull[row, a]
            for b in range(rank):
                step[a] -= precision[a, b] * draw[row, b]
                upper[a, b] = 0
        for j, rating in enumerate(own):
            root, vector = np.sqrt(weight[rating]), partner[partner_of[rating]]
            target[j] = residual[rating] * root
            for a in range(rank):
                design[j, a] = vector[a] * root
        if len(own):
            np.dot(design[: len(own)].T, design[: len(own)], upper)
        for j in range(len(own)):
            for a in range(rank):
                step[a] += design[j, a] * target[j]

        for a in range(rank):
            for b in range(rank):
                upper[a, b] += precision[a, b]
        for a in range(rank):
            # Whole rows, though only their ends matter: even lengths vectorise.
            inverse = np.float32(1) / np.sqrt(upper[a, a])
            step[a] *= inverse
            for c in range(rank):
                change[c] = upper[a, c] * inverse
                upper[a, c] = change[c]
            for b in range(a + 1, rank):
                share = change[b]
                step[b] -= share * step[a]
                for c in range(rank):
                    upper[b, c] -= share * change[c]
        for a in range(rank - 1, -1, -1):
            to_mean, to_draw = step[a], step[a] + noise[row, a]
            for b in range(a + 1, rank):
                to_mean -= upper[a, b] * step[b]
                to_draw -= upper[a, b] * change[b]
            step[a], change[a] = to_mean / upper[a, a], to_draw / upper[a, a]
            mean[row, a] = draw[row, a] + step[a]
            draw[row, a] += change[a]

        for j, rating in enumerate(own):
            moved = np.float32(0)
            for a in range(rank):
                moved += design[j, a] * change[a]
            residual[rating] -= moved / np.sqrt(weight[rating])
