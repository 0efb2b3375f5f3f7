"""The course of an evaluation."""

import copy
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any, cast

import numpy as np

from pocketrec_server.learning.blend.holdout import repeats_are_usual
from pocketrec_server.learning.dataset import Array, Dataset
from pocketrec_server.learning.evaluation import findings, splits, tuning
from pocketrec_server.learning.evaluation.entries import BASELINES, Entry, Models, named_models
from pocketrec_server.learning.evaluation.fold import Fold
from pocketrec_server.learning.evaluation.measures import LIST_METRICS, RATING_METRICS
from pocketrec_server.learning.evaluation.plan import EvaluationError, Plan
from pocketrec_server.learning.evaluation.report import Report
from pocketrec_server.learning.evaluation.signals import Change, has_signal
from pocketrec_server.learning.models import feedback
from pocketrec_server.learning.models.base import Model, Signal
from pocketrec_server.learning.models.registry import is_built_in
from pocketrec_server.learning.progress import Progress
from pocketrec_shared.errors import PocketRecError

DEFAULT_MODELS = ("default", "als")
_WARM_UP_EVENTS = 200

log = logging.getLogger(__name__)


def run(
    data: Dataset, models: Models, plan: Plan, progress: Progress | None = None, held: Array | None = None
) -> Report:
    """Compare the models and the baselines. `held` marks the test events where the split is the user's own.

    `progress` is told each step in words, and the share that is done.
    """
    named = named_models(models, plan.seed)
    if not len(data.events):
        raise EvaluationError("there are no events to evaluate on")
    if held is not None and (plan.split or plan.folds):
        raise EvaluationError("your own test events take the place of split and folds: give one or the other")
    data = data.with_clock_context()
    ratings = data.events.rating
    scale = (float(np.nanmin(ratings)), float(np.nanmax(ratings))) if feedback.is_rated(data.events) else None
    plan = _decided(plan, data, scale, held)
    if held is not None and (held.all() or not held.any()):
        raise EvaluationError("both the training and the test events need at least one row")
    masks = splits.held_out(data.events, plan) if held is None else [held]
    tasks = {"popularity": plan.task != "rating", "own-counts": plan.task != "rating", "biases": bool(scale)}
    named = named_models([name for name in BASELINES if tasks[name]], plan.seed) | named
    entries = _entries(named, plan, data)
    facts = _facts(data, scale, masks, own_split=held is not None)
    for number, mask in enumerate(masks):
        fold = Fold(data, mask, plan, scale)
        if fold.ranking:
            facts["lists"] += len(fold.ranking.cases)
            facts["lists_left_out"] += fold.ranking.all_lists - len(fold.ranking.cases)
        for place, entry in enumerate(entries):
            if entry.error is None:
                if progress:
                    done = (number + place / len(entries)) / len(masks)
                    progress(f"{entry.name}, fold {number + 1} of {len(masks)}", done)
                _compete(entry, fold)
    return findings.report(entries, plan, facts)


def _decided(plan: Plan, data: Dataset, scale: tuple[float, float] | None, held: Array | None) -> Plan:
    if plan.task == "rating" and not scale:
        raise EvaluationError("predictions cannot be judged, because most of the events have no rating")
    known = data.events if held is None else data.events.take(~held)
    ratings = data.events.rating[np.isfinite(data.events.rating)]
    usual = float(ratings.min() + 0.75 * np.ptp(ratings)) if len(ratings) else None
    plan = replace(
        plan,
        split=plan.split or ("k-fold" if plan.folds else splits.default_split(known)),
        repeats=repeats_are_usual(known) if plan.repeats is None else plan.repeats,
        threshold=usual if plan.threshold is None else plan.threshold,
    )
    of_ratings = RATING_METRICS if scale and plan.task != "ranking" else ()
    of_lists = [f"{name}@{k}" for k in plan.k for name in LIST_METRICS if plan.task != "rating"]
    if plan.metric not in (None, *of_ratings, *of_lists):
        raise EvaluationError(f"the metric must be one of {', '.join([*of_ratings, *of_lists])}, not {plan.metric!r}")
    return plan


def _entries(named: dict[str, Model], plan: Plan, data: Dataset) -> list[Entry]:
    changes = [
        Change(signal, shuffled)
        for shuffled, signals in ((False, plan.remove), (True, plan.shuffle))
        for signal in cast(Sequence[Signal], signals)
    ]
    for change in changes:
        if not has_signal(data, change.signal):
            raise EvaluationError(f"the data has no {change.signal} to remove or shuffle")
        if not any(change.signal in model.signals for model in named.values()):
            raise EvaluationError(f"none of these models reads {change.signal}, so changing it would show nothing")
    return [
        Entry(label, model, change)
        for label, model in named.items()
        for change in [None, *(change for change in changes if change.signal in model.signals)]
    ]


def _facts(data: Dataset, scale: tuple[float, float] | None, masks: list[Array], own_split: bool) -> dict[str, Any]:
    sizes = {name: len(getattr(data, name)) for name in ("events", "users", "items", "trust", "tags")}
    test = {"own_split": own_split, "folds": len(masks), "held_out": sum(int(mask.sum()) for mask in masks)}
    return sizes | {"context": list(data.context), "scale": scale} | test | {"lists": 0, "lists_left_out": 0}


def _compete(entry: Entry, fold: Fold) -> None:
    """Add the entry's showing on this fold or, if it fails, leave it with its error and no figures."""
    plan, first = fold.plan, not entry.showings
    try:
        rating, ranking = fold.tests(entry.model)
        if not (rating or ranking):
            raise EvaluationError("it does not rank items" if fold.ranking else "it does not predict ratings")
        if first and is_built_in(entry.model):
            _warm_up(entry.model, fold.data)
        chosen, *others = candidates = tuning.trials(entry.model, plan.tune, plan.seed)
        if others:
            metric = findings.main_metric(plan, rated=bool(rating), ranked=bool(ranking))
            chosen = tuning.best_of(candidates, entry.change, fold.validation, metric)
        model, seconds = fold.fit(chosen, entry.change)
        showing = fold.judge(model, entry.change)
        showing.numbers["train_s"] = seconds
        if first and plan.release_size and is_built_in(model) and not entry.change:
            showing.numbers |= fold.release_sizes(model)
        entry.showings.append(showing)
        entry.settings.append(asdict(chosen.settings))
    except Exception as error:  # A user's own model may raise anything.
        expected = isinstance(error, PocketRecError)
        entry.error, entry.showings = str(error) if expected else f"{type(error).__name__}: {error}", []
        if not expected:
            log.warning("%s failed", entry.name, exc_info=True)


def _warm_up(model: Model, data: Dataset) -> None:
    """Fit a throwaway copy to a few events, so that compiling and loading its loops is not counted as training."""
    with suppress(Exception):  # Whatever matters will come up again in the real fit.
        copy.deepcopy(model).fit(replace(data, events=data.events.take(np.arange(len(data.events))[:_WARM_UP_EVENTS])))
