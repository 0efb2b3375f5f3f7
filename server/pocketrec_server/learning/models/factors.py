"""What the factor models have in common once they are fitted."""

from dataclasses import dataclass

import numpy as np

from pocketrec_server.learning.dataset import MISSING, Array, Dataset
from pocketrec_server.learning.models.base import Cases, Model, Predictions, Settings
from pocketrec_server.learning.models.feedback import Targets, shape_of
from pocketrec_server.learning.models.lanes import padded
from pocketrec_shared.errors import TrainingError

INITIAL_DEVIATION = 0.1


@dataclass(frozen=True)
class DescentSettings(Settings):
    factors: int = 10
    epochs: int = 100
    learning_rate: float = 0.01
    penalty: float = 0.1
    #: Of the users' and items' first vectors. A smaller one takes more epochs, and can end in a better fit.
    deviation: float = INITIAL_DEVIATION


@dataclass(frozen=True)
class Side:
    """The users' or the items' parameters. Those of an id that training never met are zero."""

    vectors: Array
    bias: Array

    @classmethod
    def random(cls, met: Array, factors: int, rng: np.random.Generator, deviation: float = INITIAL_DEVIATION) -> Side:
        vectors = rng.standard_normal((len(met), factors), np.float32) * deviation * met[:, None]
        return cls(padded(vectors), np.zeros(len(met), np.float32))


class FactorModel(Model):
    """rating = mean + unit * (offset(case) + item bias + query(case) · item vector)."""

    users: Side
    items: Side
    mean: float
    unit: float
    met_users: Array
    met_items: Array

    def meet(self, data: Dataset, targets: Targets) -> None:
        """Note the scale, and which users and items there is something to learn of."""
        users, items = shape_of(data)
        self.mean, self.unit = targets.mean, targets.unit
        self.met_users = np.bincount(targets.user, minlength=users) > 0
        self.met_items = np.bincount(np.delete(targets.item, targets.drawn), minlength=items) > 0

    def finish(self, users: Side, items: Side, factors: int) -> None:
        """Keep the parameters, without their padding."""
        if not all(np.abs(part).max(initial=0) < 1e6 for side in (users, items) for part in vars(side).values()):
            raise TrainingError(f"{type(self).__name__} diverged: lower its learning_rate")
        self.users, self.items = (Side(side.vectors[:, :factors].copy(), side.bias) for side in (users, items))

    def queries(self, cases: Cases) -> Array:
        """[cases, factors]."""
        return self.users.vectors[cases.user]

    def offsets(self, cases: Cases) -> Array:
        return self.users.bias[cases.user]

    def scores(self, cases: Cases) -> Array:
        scores = (self.unit * self.queries(cases)) @ self.items.vectors.T
        scores += self.unit * self.items.bias
        scores += (self.mean + self.unit * self.offsets(cases))[:, None]
        return scores

    def predict(self, cases: Cases, items: Array) -> Predictions:
        known = items != MISSING
        product = np.einsum("cf,cf->c", self.queries(cases), self.items.vectors[items])
        values = self.mean + self.unit * (self.offsets(cases) + known * (self.items.bias[items] + product))
        return Predictions(values, self.serves(cases) & known & self.met_items[items])

    def serves(self, cases: Cases) -> Array:
        return self.met_users[cases.user]
