"""Fits the predictor, and splits it into what everyone gets and what stays in a person's profile."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg
from threadpoolctl import threadpool_limits

from pocketrec_server.learning.dataset import Array, Dataset
from pocketrec_server.learning.export.arrays import eight_bit, packed_rows
from pocketrec_server.learning.export.extension import Export
from pocketrec_server.learning.ratings.effects import (
    FIRST_CONTEXT,
    ITEM,
    USUAL_VARIANCE,
    Effect,
    SharedEffects,
    grouped_by,
    own_effects,
    own_keys,
)
from pocketrec_server.learning.ratings.features import features_of
from pocketrec_server.learning.ratings.graph import predict
from pocketrec_server.learning.ratings.observed import Observed, observe
from pocketrec_server.learning.ratings.sampler import Effort, Posterior, sample
from pocketrec_server.learning.ratings.vectors import facing
from pocketrec_shared.errors import TrainingError

#: Smaller offsets and variances are not worth their bytes. The ratings' own deviation is 1.
_LEAST_OFFSET, _LEAST_VARIANCE = 0.01, 0.001
#: Where nobody rated anything twice, this share of the noise is taken to be a lasting opinion of the item.
_LASTING_SHARE = 0.7
_CHUNK = 1 << 18


def export_predictor(
    dataset: Dataset, seed: int, progress: Callable[[str, float], None], effort: Effort | None = None
) -> Export:
    """`dataset` has its clock context already. Raises `TrainingError` if it has no ratings."""
    # The matrices are small, and one thread gives equal bits on every machine of a kind.
    with threadpool_limits(1):
        return _export(dataset, seed, partial(progress, "learning ratings"), effort)


def _export(data: Dataset, seed: int, progress: Callable[[float], None], effort: Effort | None) -> Export:
    seen = observe(data)
    own, shared = own_effects(seen), SharedEffects(seen, _categories(data))
    if seen.public(np.zeros_like(seen.user), 1)[0]:
        random = np.random.default_rng(seed)
        public_items = seen.public(seen.item, seen.unknown + 1) & ~np.array([*(i.withheld for i in data.items), True])
        features = features_of(data, seen, public_items, random)
        effort = effort or Effort.for_size(len(seen.value))
        posterior = sample(seen, features, public_items, own, shared.effects, effort, random, progress)
    else:
        own[()] = grouped_by(seen.user)
        posterior = _unlearned(seen, own, shared)
    if not (np.isfinite(posterior.users).all() and np.isfinite(posterior.items).all()):
        raise TrainingError("the rating predictor did not settle: look for ratings far outside the scale")

    noise = posterior.noise
    variances = {columns: v for columns, v in posterior.own_variances.items() if v >= _LEAST_VARIANCE}
    if (ITEM,) not in variances:
        variances[ITEM,], noise = _LASTING_SHARE * noise, (1 - _LASTING_SHARE) * noise
    table, unexplained = shared.table(posterior.shared_offsets, _LEAST_OFFSET)
    np.subtract(seen.value, unexplained, out=unexplained)
    for first in range(0, len(unexplained), _CHUNK):
        rows = slice(first, first + _CHUNK)
        items = posterior.items[seen.item[rows]]
        unexplained[rows] -= items[:, 0] + np.einsum("rk,rk->r", facing(items), posterior.users[seen.user[rows]])
    weights = _own_weights(seen, own, variances, noise, posterior, unexplained)

    factors, factor_scale = eight_bit(posterior.items[:, 1:])
    columns = np.arange(FIRST_CONTEXT + len(seen.context_names))
    arrays: dict[str, Array] = {
        "rating_scale": np.array(seen.scale, np.float32),
        "rating_bias": posterior.items[:, 0].astype(np.float16),
        "rating_factors": factors,
        "rating_factor_scale": factor_scale.astype(np.float16),
        "rating_covariance": posterior.covariance.astype(np.float32),
        "rating_doubt": posterior.doubt.astype(np.float16),
        "rating_noise": np.array([noise], np.float32),
        "rating_effect_columns": np.array([np.isin(columns, effect) for effect in variances], np.float32).T.copy(),
        "rating_effect_variance": np.array([*variances.values()], np.float32),
    }
    if seen.context_names:
        arrays |= packed_rows("rating_cell", table) | {
            "rating_category_row": shared.rows_of_item[:, 1].astype(np.int32),
            "rating_token": seen.tokens,
            "rating_token_name": seen.name_of_token,
        }
    start = np.searchsorted(seen.user, np.arange(seen.anonymous + 1))

    def person(user: int | None) -> dict[str, Array]:
        row = seen.stranger if user is None else user
        rows = slice(start[row], start[row + 1])
        own_range = np.append(seen.value[rows] * seen.scale.spread + seen.scale.centre, seen.scale[2:])
        return {
            "rating_taste": posterior.users[row],
            "rating_care": np.array([1 if user is None else posterior.care[row]], np.float32),
            "rating_range": np.array([own_range.min(), own_range.max()], np.float32),
            # A first row that matches nothing, so that the arrays are never empty.
            "rating_own_key": np.vstack([np.full(len(columns), -2), own_keys(seen, rows)]),
            "rating_own_weight": np.append(0, weights[rows]).astype(np.float16),
        }

    return Export(arrays, person, partial(predict, n_names=len(seen.context_names)))


def _categories(data: Dataset) -> Array:
    """A number for each item's category or else its first tag, and 0 for neither, as for the unknown item."""
    names = ["" if item.withheld else item.category or (*item.tags, "")[0] for item in data.items]
    return np.unique([*names, ""], return_inverse=True)[1]


def _unlearned(seen: Observed, own: Mapping[tuple[int, ...], Effect], shared: SharedEffects) -> Posterior:
    """With too few raters to share anything, each has their own ratings and typical variances."""
    n_users = seen.anonymous + 1
    users, items = (np.zeros((size, 2), np.float32) for size in (n_users, seen.unknown + 1))
    variances = {columns: USUAL_VARIANCE if columns else 0.5 for columns in own if columns != (ITEM,)}
    offsets = [effect.mean for effect in shared.effects]
    return Posterior(users, items, np.zeros((2, 2)), np.zeros(len(items)), 0.8, np.ones(n_users), variances, offsets)


def _own_weights(
    seen: Observed,
    own: Mapping[tuple[int, ...], Effect],
    variances: Mapping[tuple[int, ...], float],
    noise: float,
    posterior: Posterior,
    unexplained: Array,
) -> Array:
    """Solves `(K + noise) w = unexplained`, where K is the covariance of each person's own effects.

    Their effects at any other moment are then the sum of `w` times the covariance with each rating.
    """
    stretch = (posterior.care**-0.5)[seen.user]
    of_rating: dict[tuple[int, ...], Array | float] = {
        **variances,
        (ITEM,): variances[ITEM,] + posterior.doubt[seen.item],
    }

    groups = [own[columns].group.astype(np.intp) for columns in of_rating]

    def times_covariance(weights: Array) -> Array:
        total = noise * stretch * weights
        for group, variance in zip(groups, of_rating.values(), strict=True):
            total += variance * np.bincount(group, weights).take(group)
        return np.asarray(total)

    covariance = LinearOperator((len(stretch), len(stretch)), times_covariance, dtype=np.float64)
    return np.asarray(cg(covariance, unexplained / stretch, rtol=1e-3, maxiter=200)[0])
