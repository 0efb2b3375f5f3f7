"""Choosing a model's settings on validation data, which is cut from the training data."""

import copy
import itertools
from contextlib import suppress
from dataclasses import replace

import numpy as np

from pocketrec_server.learning.evaluation.fold import Fold
from pocketrec_server.learning.evaluation.measures import RATING_METRICS
from pocketrec_server.learning.evaluation.signals import Change
from pocketrec_server.learning.models.base import Model
from pocketrec_shared.errors import TrainingError


def trials(model: Model, budget: int, seed: int) -> list[Model]:
    """The model as it is, then with other points of its grid at random: `budget` in all, or fewer if it runs out."""
    grid = {name: values for name, values in model.grid.items() if name not in model.stated}
    points = [
        replace(model.settings, **dict(zip(grid, point, strict=True))) for point in itertools.product(*grid.values())
    ]
    others = [points[index] for index in np.random.default_rng(seed).permutation(len(points))]
    found = [model]
    for settings in [point for point in others if point != model.settings][: budget - 1]:
        found.append(copy.copy(model))
        found[-1].settings = settings
    return found


def best_of(candidates: list[Model], change: Change | None, validation: Fold, metric: str) -> Model:
    losses = np.full(len(candidates), np.inf)
    for index, candidate in enumerate(candidates):
        with suppress(TrainingError):  # Settings that diverge just lose.
            measure = validation.judge(validation.fit(candidate, change)[0], change, metric).measures.get(
                (metric, "all")
            )
            if measure:
                losses[index] = measure.figure().value * (1 if metric in RATING_METRICS else -1)
    return candidates[int(losses.argmin())]
