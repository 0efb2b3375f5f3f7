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
from pocketrec_shared.errors import TrainingError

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

    def __post_init__(self) -> None:
        if self.rank < 8 or self.rank % 8:
            raise TrainingError(f"the rank must be a multiple of 8, not {self.rank}")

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
    users = Side(seen.user, seen.item, features[0], effort.rank, random)
    items = Side(seen.item, seen.user, features[1], effort.rank, random)
    repeats = has_repeats(own[ITEM,])
    own = {columns: effect for columns, effect in own.items() if repeats or ITEM not in columns}
    owners = [seen.user[effect.example].astype(np.intp) for effect in own.values()]
    # Users start at zero, so that the ratings less the items' biases are the residual.
    users.draw[:], items.draw[:, 0] = 0, 0
    residual, precision = seen.value.copy(), 1.5

    burn_in = min(max(effort.sweeps // 6, 15), effort.sweeps // 2)
    share = 1 / (effort.sweeps - burn_in)
    average, last_draws = Average(3 * effort.rank // 2, users.counts, items.counts), []
    mean_noise, mean_care, variances = 0.0, np.zeros_like(users.care), np.zeros(len(own))
    offsets = [np.zeros_like(effect.mean) for effect in shared]
    for sweep in range(effort.sweeps):
        progress(sweep / effort.sweeps)
        weight = np.repeat(precision * users.care, users.counts) * items.care.take(seen.item)
        if sweep:
            items.draw_vectors(users, residual, weight)
        users.draw_vectors(items, residual, weight)
        for effect in shared:
            effect.draw(residual, weight, np.ones_like(effect.mean), random)
        stretch = users.care**-0.5
        for effect, owner in zip(own.values(), owners, strict=True):
            effect.draw(residual, weight, stretch.take(owner), random)

        if sweep >= burn_in:
            shown = np.where(public_items[:, None], items.draw, items.prior_mean)
            average.add(users.mean, shown)
            mean_noise += share / precision
            mean_care += share * users.care
            variances += [share * effect.variance for effect in own.values()]
            for offset, effect in zip(offsets, shared, strict=True):
                offset += share * effect.mean
            if sweep >= effort.sweeps - _COVARIANCE_DRAWS:
                last_draws.append((shown, users.covariance()))

        if sweep >= _FREE_SWEEPS:
            users.draw_prior()
            items.draw_prior()
        squares = users.squares(items, residual)
        precision = float(random.gamma(1 + len(residual) / 2) / (1 + users.care @ squares / 2))
        users.draw_care(precision * squares, _USER_CARE_SHAPE)
        if not repeats:  # With repeats, how far people disagree on an item is in their own effects, not in the noise.
            items.draw_care(precision * items.squares(users, residual), _ITEM_CARE_SHAPE)

    user_means, item_means = average.result()
    covariance = np.mean([_carried_over(*draw, item_means) for draw in last_draws], axis=0)
    own_variances = dict(zip(own, variances.tolist(), strict=True))
    doubt = items.doubt(users) * ~public_items
    return Posterior(user_means, item_means, covariance, doubt, mean_noise, mean_care, own_variances, offsets)


def _carried_over(drawn_items: Array, covariance: Array, mean_items: Array) -> Array:
    """The users' covariance of one draw, in the coordinates of the average."""
    basis = facing(mean_items).astype(np.float64)
    gram = basis.T @ basis
    transform = np.linalg.solve(gram + 1e-6 * np.trace(gram) * np.eye(len(gram)), basis.T @ facing(drawn_items))
    return np.asarray(transform @ covariance @ transform.T)
