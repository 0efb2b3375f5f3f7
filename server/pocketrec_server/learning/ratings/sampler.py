"""Gibbs sampling of `rating = user bias + item bias + user . item + effects + noise`.

It is Bayesian matrix factorisation (Salakhutdinov and Mnih, 2008) with features in the priors, random effects of
context and time, and a noise level for each person and item. Every strength is inferred, so nothing is tuned.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pocketrec_server.learning.dataset import Array
from pocketrec_server.learning.ratings.average import Average
from pocketrec_server.learning.ratings.effects import ITEM, Effect, has_repeats
from pocketrec_server.learning.ratings.features import Features
from pocketrec_server.learning.ratings.observed import Observed
from pocketrec_server.learning.ratings.vectors import Side, facing

#: The shapes of the gamma priors on the care, or inverse noise, of a person and of an item. Their mean is 1.
_USER_CARE_SHAPE, _ITEM_CARE_SHAPE = 4, 16
#: The prior is held still at first, or it would shrink the factors away before they found anything.
_FREE_SWEEPS = 2
_COVARIANCE_DRAWS = 4


@dataclass(frozen=True)
class Effort:
    sweeps: int
    #: Of each draw, its bias included.
    rank: int

    @classmethod
    def for_size(cls, ratings: int) -> Self:
        """Small data is cheap and its draws vary much, so it gets more of them. Large data can tell more factors.

        The sweeps fall fast enough to pay for those: ten times the ratings never take much over ten times as long.
        """
        return cls(int(np.clip(3600 * ratings**-0.3, 40, 400)), 16 if ratings < 500_000 else 32)


@dataclass(frozen=True)
class Posterior:
    """Means, in the units of `Observed.value`. Vectors have their bias first."""

    users: Array
    #: An item that is not public has the mean of its prior.
    items: Array
    #: Of the vector of a user of whom nothing is known.
    covariance: Array
    #: For each item, the variance of what its vector leaves out. It is 0 for a public one.
    doubt: Array
    noise: float
    #: For each user. It divides the noise's variance, and its square root divides those of their own effects.
    care: Array
    own_variances: Mapping[tuple[int, ...], float]
    shared_offsets: list[Array]


def sample(
    seen: Observed,
    features: tuple[Features, Features],
    public_items: Array,
    own: Mapping[tuple[int, ...], Effect],
    shared: Sequence[Effect],
    effort: Effort,
    random: np.random.Generator,
    progress: Callable[[float], None],
) -> Posterior:
    users, items = Side(seen.user, features[0], effort.rank, random), Side(seen.item, features[1], effort.rank, random)
    repeats = has_repeats(own[ITEM,])
    own = {columns: effect for columns, effect in own.items() if repeats or ITEM not in columns}
    owners = [seen.user[effect.example] for effect in own.values()]
    # Users start at zero, so that the ratings less the items' biases are the residual.
    users.draw[:], items.draw[:, 0] = 0, 0
    residual = seen.value.copy()
    precision, care, item_care = 1.5, np.ones(len(users.draw), np.float32), np.ones(len(items.draw), np.float32)

    burn_in = min(max(effort.sweeps // 6, 15), effort.sweeps // 2)
    share = 1 / (effort.sweeps - burn_in)
    average, last_draws = Average(3 * effort.rank // 2, users.counts, items.counts), []
    mean_noise, mean_care, variances = 0.0, np.zeros_like(care), np.zeros(len(own))
    offsets = [np.zeros_like(effect.mean) for effect in shared]
    for sweep in range(effort.sweeps):
        progress(sweep / effort.sweeps)
        weight = (precision * care)[seen.user] * item_care[seen.item]
        if sweep:
            items.draw_vectors(users, residual, weight)
        users.draw_vectors(items, residual, weight)
        for effect in shared:
            effect.draw(residual, weight, np.ones_like(effect.mean), random)
        for effect, owner in zip(own.values(), owners, strict=True):
            effect.draw(residual, weight, (care**-0.5)[owner], random)

        if sweep >= burn_in:
            shown = np.where(public_items[:, None], items.draw, items.prior_mean)
            average.add(users.mean, shown)
            mean_noise += share / precision
            mean_care += share * care
            variances += [share * effect.variance for effect in own.values()]
            for offset, effect in zip(offsets, shared, strict=True):
                offset += share * effect.mean
            if sweep >= effort.sweeps - _COVARIANCE_DRAWS:
                last_draws.append((shown, users.covariance()))

        if sweep >= _FREE_SWEEPS:
            users.draw_prior()
            items.draw_prior()
        squares = weight * residual**2
        change = random.gamma(1 + len(squares) / 2) / (precision + squares.sum(dtype=float) / 2)
        precision = float(precision * change)
        squares *= change
        care = _draw_care(users, care, squares, _USER_CARE_SHAPE, random)
        if not repeats:  # With repeats, how far people disagree on an item is in their own effects, not in the noise.
            item_care = _draw_care(items, item_care, squares, _ITEM_CARE_SHAPE, random)

    user_means, item_means = average.result()
    covariance = np.mean([_carried_over(*draw, item_means) for draw in last_draws], axis=0)
    own_variances = dict(zip(own, variances.tolist(), strict=True))
    doubt = items.doubt(users) * ~public_items
    return Posterior(user_means, item_means, covariance, doubt, mean_noise, mean_care, own_variances, offsets)


def _draw_care(side: Side, care: Array, squares: Array, shape: float, random: np.random.Generator) -> Array:
    """`squares` are the weighted squared residuals, and are kept so."""
    rate = shape + np.bincount(side.row, squares, len(care)) / (2 * care)
    drawn = (random.gamma(shape + side.counts / 2) / rate).astype(np.float32)
    squares *= (drawn / care)[side.row]
    return np.asarray(drawn)


def _carried_over(drawn_items: Array, covariance: Array, mean_items: Array) -> Array:
    """The users' covariance of one draw, in the coordinates of the average."""
    basis = facing(mean_items).astype(np.float64)
    gram = basis.T @ basis
    transform = np.linalg.solve(gram + 1e-6 * np.trace(gram) * np.eye(len(gram)), basis.T @ facing(drawn_items))
    return np.asarray(transform @ covariance @ transform.T)
