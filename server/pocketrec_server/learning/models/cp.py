"""CP tensor factorisation over any contexts."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from pocketrec_server.learning.dataset import MISSING, Array
from pocketrec_server.learning.models.base import Signal
from pocketrec_server.learning.models.factors import Side
from pocketrec_server.learning.models.lanes import padded
from pocketrec_server.learning.models.tensor import TensorModel, TensorSettings
from pocketrec_server.learning.models.tensor_loops import cp_epoch


@dataclass(frozen=True)
class CPSettings(TensorSettings):
    #: What the penalty pulls context vectors to. At 1 a rare value has little effect; 0 is the textbook form.
    context_centre: float = 1.0


class CP(TensorModel):
    """r = mean + biases + sum over f of p[u, f] * q[i, f] * the product over contexts m of C_m[value, f].

    A missing context is a vector of ones.
    """

    settings: CPSettings = CPSettings(factors=16)
    grid: ClassVar = {"factors": (8, 16, 32), "penalty": (0.02, 0.05, 0.1, 0.2), "context_penalty": (0.01, 0.1, 0.3)}
    signals: tuple[Signal, ...] = ("context",)

    def begin(self, rows: Array, rng: np.random.Generator) -> Array | None:
        met = self.modes.frequency > 0
        noise = Side.random(met, self.settings.factors, rng)
        self.context = Side(padded(1 + noise.vectors), noise.bias)
        return np.where(met[rows], rows, MISSING) if rows.size else None

    def epoch(self, arrays: tuple[Any, ...], rates: list[float]) -> None:
        cp_epoch(*arrays, np.array([*rates, self.settings.context_centre], np.float32))

    def combine(self, users: Any, contexts: list[Any]) -> Any:
        for vectors in contexts:
            users = users * vectors.take(np.arange(self.settings.factors), 1)
        return users
