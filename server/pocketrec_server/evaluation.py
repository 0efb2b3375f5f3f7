"""Comparing models from Python, on files or data frames, with no server and no database."""

from typing import Any

import numpy as np

from pocketrec_server.importing.datasets import read_split
from pocketrec_server.importing.options import AS_IT_COMES, ReadOptions
from pocketrec_server.importing.tables import Source
from pocketrec_server.learning.dataset import MISSING, Array, Dataset
from pocketrec_server.learning.evaluation.entries import Models
from pocketrec_server.learning.evaluation.measures import Figure
from pocketrec_server.learning.evaluation.plan import EvaluationError, Plan
from pocketrec_server.learning.evaluation.report import Report
from pocketrec_server.learning.evaluation.run import DEFAULT_MODELS, run
from pocketrec_server.learning.models.base import Cases, Model, Predictions, Settings
from pocketrec_server.learning.progress import Progress

__all__ = [
    "MISSING",
    "Cases",
    "Dataset",
    "EvaluationError",
    "Figure",
    "Model",
    "Predictions",
    "ReadOptions",
    "Report",
    "Settings",
    "evaluate",
]


def evaluate(
    events: Source,
    models: Models = DEFAULT_MODELS,
    *,
    test: Source = None,
    items: Source = None,
    trust: Source = None,
    tags: Source = None,
    reading: ReadOptions = AS_IT_COMES,
    progress: Progress | None = None,
    **plan: Any,
) -> Report:
    """Fit the models and the baselines on part of the events, and judge them on the rest.

    Each table is a path, a polars or pandas frame, or a dict of columns. With `test`, all of `events` is trained on.
    A model is a name such as `"mf,factors=20"`, a subclass of `Model` or an object of one; a dict gives them labels.
    Other keywords are the fields of `Plan`, such as `split="k-fold"`, `k=(5, 10)` or `remove=["trust"]`.
    """
    decided = Plan(**plan)
    data, held = read(events, test, items, trust, tags, reading)
    return run(data, models, decided, progress, held)


def read(
    events: Source,
    test: Source = None,
    items: Source = None,
    trust: Source = None,
    tags: Source = None,
    reading: ReadOptions = AS_IT_COMES,
) -> tuple[Dataset, Array | None]:
    """The tables as one dataset and, if there is a `test`, a mask of its events."""
    data, trained = read_split(events, test, items, trust, tags, options=reading)
    return data, None if test is None else np.arange(len(data.events)) >= trained
