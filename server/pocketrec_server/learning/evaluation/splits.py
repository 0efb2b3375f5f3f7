"""Which events are held out, and what is left for a model to see."""

from dataclasses import replace

import numpy as np

from pocketrec_server.learning.dataset import MISSING, NO_TIME, Array, Dataset, Events, pair_keys
from pocketrec_server.learning.evaluation.plan import EvaluationError, Plan
from pocketrec_server.learning.models.feedback import among


def default_split(events: Events) -> str:
    times = events.time_s[events.time_s != NO_TIME]
    return "time" if 2 * len(times) > len(events) and times.min() < times.max() else "k-fold"


def held_out(events: Events, plan: Plan) -> list[Array]:
    """For each fold, a mask of the events that it holds out."""
    rng = np.random.default_rng(plan.seed)
    split = {"time": _by_time, "k-fold": _at_random, "leave-one-out": _one_each, "cold-users": _cold_users}
    masks = split[plan.split or "k-fold"](events, plan, rng)
    if not all(mask.any() and not mask.all() for mask in masks):
        raise EvaluationError(f"{len(events):,} events are too few, or too alike, for a {plan.split} split")
    return masks


def training_part(data: Dataset, held: Array) -> Dataset:
    """A copy without the held-out events, and without the tags that a person gave to an item held out from them."""
    hidden = pair_keys(data.events.user[held], data.events.item[held])
    tags = data.tags.take(np.flatnonzero(~among(pair_keys(data.tags.user, data.tags.item), hidden)))
    return replace(
        data,
        events=data.events.take(np.flatnonzero(~held)),
        tags=tags,
        trust=data.trust.take(np.arange(len(data.trust))),
    )


def _by_time(events: Events, plan: Plan, rng: np.random.Generator) -> list[Array]:
    """Everything after one moment. Events with no time are trained on."""
    times = events.time_s[events.time_s != NO_TIME]
    if not len(times):
        raise EvaluationError("a split by time needs times, and the events have none: try k-fold")
    moment = np.quantile(times, 1 - plan.test_share, method="lower")
    return [events.time_s > moment if moment < times.max() else events.time_s == moment]


def _at_random(events: Events, plan: Plan, rng: np.random.Generator) -> list[Array]:
    folds = plan.folds or 5
    fold_of_event = rng.permutation(len(events)) % folds
    return [fold_of_event == fold for fold in range(folds)]


def _one_each(events: Events, plan: Plan, rng: np.random.Generator) -> list[Array]:
    """One event of each user who has two: the last or, over several folds, another at random in each."""
    folds = plan.folds or 1
    place, size = _places(events, rng, by_time=folds == 1)
    return [(events.user != MISSING) & (size > 1) & (place == (-1 - fold) % size) for fold in range(folds)]


def _cold_users(events: Events, plan: Plan, rng: np.random.Generator) -> list[Array]:
    """All but the first few events of some users, who are others in each fold for as long as there are enough."""
    place, size = _places(events, rng, by_time=True)
    users = rng.permutation(np.unique(events.user[(events.user != MISSING) & (size > plan.given)]))
    cold = max(1, round(plan.test_share * len(users)))
    picks = (np.roll(users, -fold * cold)[:cold] for fold in range(plan.folds or 1))
    return [np.isin(events.user, picked) & (place >= plan.given) for picked in picks]


def _places(events: Events, rng: np.random.Generator, by_time: bool) -> tuple[Array, Array]:
    """Each event's place among its user's, and how many those are. Equal times go in random order."""
    order = np.lexsort((rng.random(len(events)), events.time_s * by_time, events.user))
    sizes = np.bincount(events.user - MISSING)
    place = np.empty(len(events), np.int64)
    place[order] = np.arange(len(events)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return place, sizes[events.user - MISSING]
