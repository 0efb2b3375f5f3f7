"""The contestants of an evaluation: each model as it is, and again with each signal that is removed or shuffled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from pocketrec_server.learning.evaluation.fold import Showing
from pocketrec_server.learning.evaluation.measures import Figure, Measure
from pocketrec_server.learning.evaluation.plan import EvaluationError
from pocketrec_server.learning.evaluation.signals import Change
from pocketrec_server.learning.models.base import Model
from pocketrec_server.learning.models.registry import create

#: A registered name with any settings, as in `"mf,factors=20"`, or a model's class, or an unfitted model.
ModelSource = str | type[Model] | Model
Models = Sequence[ModelSource] | Mapping[str, ModelSource]
BASELINES = ("popularity", "own-counts", "biases")


@dataclass
class Entry:
    #: The name of the model as it is, whatever the change.
    label: str
    model: Model
    change: Change | None = None
    #: For each fold so far.
    showings: list[Showing] = field(default_factory=list)
    settings: list[dict[str, Any]] = field(default_factory=list)
    error: str | None = None

    @property
    def name(self) -> str:
        return f"{self.label} ({self.change})" if self.change else self.label

    def measures(self) -> dict[tuple[str, str], Measure]:
        """Pooled over the folds, less those of groups with nobody in them."""
        keys = dict.fromkeys(key for showing in self.showings for key in showing.measures)
        pooled = {key: reduce(add, (s.measures[key] for s in self.showings if key in s.measures)) for key in keys}
        return {key: measure for key, measure in pooled.items() if measure}

    def numbers_and_curves(self) -> tuple[dict[str, Figure], dict[str, dict[str, list[float]]]]:
        numbers: dict[str, float] = {}
        curves = {}
        for task in ("rating", "ranking"):
            found = [showing.outcomes[task] for showing in self.showings if task in showing.outcomes]
            if found and (outcomes := reduce(add, (outcomes for outcomes, _ in found))):
                complete = found[0][1]
                curves[task] = outcomes.drawn(complete)
                numbers |= {f"{task}_{name}": area for name, area in outcomes.areas().items() if complete}
        for name in dict.fromkeys(name for showing in self.showings for name in showing.numbers):
            numbers[name] = float(np.mean([s.numbers[name] for s in self.showings if name in s.numbers]))
        return {name: Figure(value) for name, value in numbers.items()}, curves


def named_models(models: Models, seed: int) -> dict[str, Model]:
    """Unfitted models by name. An object keeps its own seed."""
    sources = [models] if isinstance(models, str | type | Model) else models
    labels = list(sources) if isinstance(sources, Mapping) else [_label(source) for source in sources]
    named = {}
    for label, source in zip(labels, sources.values() if isinstance(sources, Mapping) else sources, strict=True):
        if label in named:
            raise EvaluationError(f"two models are named {label}: in Python, a dict can give them other names")
        if isinstance(source, str):
            source = create(source, seed)
        elif isinstance(source, type) and issubclass(source, Model):
            source = source()
            source.seed = seed
        if not isinstance(source, Model):
            raise EvaluationError(f"{label} is neither a model's name nor a subclass of Model")
        named[label] = source
    return named


def _label(source: ModelSource) -> str:
    if isinstance(source, str):
        return source.rpartition(".py:")[2]
    if isinstance(source, type):
        return source.__name__
    stated = sorted(getattr(source, "stated", ()))
    return ",".join([type(source).__name__, *(f"{name}={getattr(source.settings, name)}" for name in stated)])
