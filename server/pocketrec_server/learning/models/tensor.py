"""What CP and Tucker share: their modes of context, and the course of a fit."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pocketrec_server.learning.dataset import MISSING, Array, Dataset
from pocketrec_server.learning.models.base import Cases
from pocketrec_server.learning.models.factors import DescentSettings, FactorModel, Side
from pocketrec_server.learning.models.feedback import Targets
from pocketrec_server.learning.models.lanes import width_of


@dataclass(frozen=True)
class TensorSettings(DescentSettings):
    #: Off, the prediction is the product alone: no mean and no biases.
    biases: bool = True
    context_penalty: float = 0.1


@dataclass(frozen=True)
class Modes:
    """The contexts that vary in training, most often stated first, with their values as rows of one table.

    A mode's rows begin with one that stands for a missing value, and for any value that training never met.
    """

    columns: Array
    #: The first row of each mode, and the table's length.
    starts: Array
    #: How many ratings each row has.
    frequency: Array

    @classmethod
    def of(cls, context: Array, sizes: list[int]) -> Modes:
        seen = [np.bincount(context[:, column] + 1, minlength=size + 1) for column, size in enumerate(sizes)]
        varying = [column for column, rows in enumerate(seen) if np.count_nonzero(rows) > 1]
        columns = sorted(varying, key=lambda column: seen[column][0])
        starts = np.cumsum([0, *(len(seen[column]) for column in columns)])
        frequency = np.concatenate([np.zeros(0, int), *(seen[column] for column in columns)])
        frequency[starts[:-1]] = 0
        return cls(np.array(columns, int), starts, frequency)

    def rows(self, context: Array) -> Array:
        """[cases, modes]."""
        rows = context[:, self.columns] - MISSING + self.starts[:-1]
        return np.ascontiguousarray(np.where(self.frequency[rows] > 0, rows, self.starts[:-1]), np.int32)


class TensorModel(FactorModel):
    settings: TensorSettings
    modes: Modes
    #: A row for each row of `modes`.
    context: Side

    def fit(self, data: Dataset) -> None:
        rng, settings = np.random.default_rng(self.seed), self.settings
        targets = Targets.of(data, rng)
        self.meet(data, targets)
        values = targets.value
        if not settings.biases:
            values, self.mean = values + targets.mean / targets.unit, 0.0
        sizes = [len(labels) for labels in data.context.values()] if "context" in self.signals else []
        context = data.events.context.take(targets.event, axis=0) if sizes else np.empty((len(values), 0), np.int32)
        self.modes = Modes.of(context, sizes)
        users, items = (
            Side.random(met, settings.factors, rng, settings.deviation) for met in (self.met_users, self.met_items)
        )
        contexts = self.begin(self.modes.rows(context), rng)
        tables = users.vectors, items.vectors, self.context.vectors, users.bias, items.bias, self.context.bias
        rate = settings.learning_rate
        for _ in range(settings.epochs):
            rates = [rate, rate * settings.biases, settings.penalty, settings.context_penalty]
            self.epoch((targets.user, targets.item, values, contexts, *tables, width_of(items.vectors)), rates)
            targets.redraw(len(data.items), rng)
        self.finish(users, items, settings.factors)

    def begin(self, rows: Array, rng: np.random.Generator) -> Array | None:
        """Set up `context`, and give the ratings' rows in the form that `epoch` takes."""
        raise NotImplementedError

    def epoch(self, arrays: tuple[Any, ...], rates: list[float]) -> None:
        raise NotImplementedError

    def combine(self, users: Any, contexts: list[Any]) -> Any:
        """Queries from users' vectors and each mode's, all [cases, any]: arrays here, or the values of a graph."""
        raise NotImplementedError

    def queries(self, cases: Cases) -> Array:
        contexts = [self.context.vectors[rows] for rows in self.modes.rows(cases.context).T]
        queries: Array = self.combine(super().queries(cases), contexts)
        return queries

    def offsets(self, cases: Cases) -> Array:
        return np.asarray(super().offsets(cases) + self.context.bias[self.modes.rows(cases.context)].sum(axis=1))
