"""The baseline for ratings."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pocketrec_server.learning.dataset import Dataset
from pocketrec_server.learning.models.base import Settings
from pocketrec_server.learning.models.factors import FactorModel, Side
from pocketrec_server.learning.models.feedback import Targets, inverse, shape_of


@dataclass(frozen=True)
class BiasSettings(Settings):
    epochs: int = 10
    #: Each bias is worked out as if it had this many more ratings, all at the mean.
    damping: float = 5.0


class Biases(FactorModel):
    """r = mean + b_u + b_i, by alternating least squares."""

    settings: BiasSettings = BiasSettings()
    grid: ClassVar = {"damping": (1.0, 2.0, 5.0, 10.0, 25.0)}

    def fit(self, data: Dataset) -> None:
        targets = Targets.of(data, np.random.default_rng(self.seed))
        self.meet(data, targets)
        users, items = (Side(np.zeros((size, 0), np.float32), np.zeros(size, np.float32)) for size in shape_of(data))
        turns = [(items, targets.item, users, targets.user), (users, targets.user, items, targets.item)]
        for side, rows, other, other_rows in turns * self.settings.epochs:
            sums = np.bincount(rows, targets.value - other.bias[other_rows], len(side.bias))
            side.bias[:] = sums * inverse(np.bincount(rows, minlength=len(side.bias)) + self.settings.damping)
        self.finish(users, items, 0)
