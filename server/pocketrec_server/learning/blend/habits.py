"""How much each context name says of which of their own items a person will choose."""

import numpy as np

from pocketrec_server.learning.crowd import Crowd
from pocketrec_server.learning.dataset import MISSING, Array

_PRIOR_WEIGHT = 0.7
_PRIOR_EVENTS = 30
#: An item's events are of many kinds of moment, and only a few are like this one. So those few must count for far more
#: than the odds over all pairs say.
_SHARPNESS = 3.5
#: Past this many events, a sample of the people stands for all.
_ENOUGH_EVENTS = 500_000


def context_weights(crowd: Crowd) -> dict[str, float]:
    """From a log odds ratio: how much oftener two of a person's events agree in a name when they are of one item.

    Only names with a value that enough people share are listed. The empty name stands for all others.
    """
    weights = {"": _PRIOR_WEIGHT}
    every = len(crowd.events) // _ENOUGH_EVENTS + 1
    named = (crowd.events.user != MISSING) & (crowd.events.user % every == 0)
    user = crowd.events.user[named].astype(np.int64)
    pair = _numbered(user * crowd.shape[1] + crowd.events.item[named])
    for name, column, common in zip(
        crowd.dataset.context, crowd.events.context[named].T, crowd.common_context, strict=True
    ):
        if common.any():
            stated = column != MISSING
            by_item, by_person = (_agreement(group[stated], column[stated], len(common)) for group in (pair, user))
            repeats = ~np.isnan(by_item)
            odds = [(share[repeats].sum() + 1) / ((1 - share[repeats]).sum() + 1) for share in (by_item, by_person)]
            trust = repeats.sum() / (repeats.sum() + _PRIOR_EVENTS)
            weight = trust * np.clip(_SHARPNESS * np.log(odds[0] / odds[1]), 0, 4) + (1 - trust) * _PRIOR_WEIGHT
            weights[name] = round(float(weight), 3)
    return weights


def _numbered(keys: Array) -> Array:
    return np.unique(keys, return_inverse=True)[1]


def _agreement(group: Array, value: Array, values: int) -> Array:
    """For each event, the share of the others in its group that have its value. NaN where there are none."""
    cell = _numbered(group * values + value)
    others = np.bincount(group)[group] - 1.0
    others[others == 0] = np.nan
    shares: Array = (np.bincount(cell)[cell] - 1) / others
    return shares
