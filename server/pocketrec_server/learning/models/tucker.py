"""Tucker tensor factorisation over any contexts, known in recommendation as Multiverse."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from pocketrec_server.learning.dataset import Array
from pocketrec_server.learning.models.factors import INITIAL_DEVIATION, Side
from pocketrec_server.learning.models.feedback import inverse
from pocketrec_server.learning.models.lanes import padded
from pocketrec_server.learning.models.tensor import TensorModel, TensorSettings
from pocketrec_server.learning.models.tensor_loops import tucker_epoch


@dataclass(frozen=True)
class TuckerSettings(TensorSettings):
    context_factors: int = 2
    core_penalty: float = 0.001
    #: A rating costs the product of all ranks. Past this product of the contexts' ranks, the rest get rank 1.
    context_cells: int = 32


class Tucker(TensorModel):
    """r = mean + biases + the core G contracted with p_u, q_i and a vector for each context's value.

    A missing context is the mean of that context's vectors, weighted by how often each occurs.
    """

    settings: TuckerSettings = TuckerSettings(factors=8, epochs=40)
    grid: ClassVar = {"factors": (4, 8, 16), "penalty": (0.02, 0.05, 0.1, 0.2), "core_penalty": (0.0001, 0.001, 0.003)}
    signals = ("context",)
    ranks: Array
    #: [context cells * factors, factors], padded.
    core: Array

    def begin(self, rows: Array, rng: np.random.Generator) -> Array:
        factors, rank = self.settings.factors, self.settings.context_factors
        fits = [rank ** (mode + 1) <= self.settings.context_cells for mode in range(len(self.modes.columns))]
        self.ranks = np.where(fits, rank, 1)
        # The first cell starts as plain matrix factorisation, and the others as small corrections to it.
        self.context = Side.random(self.modes.frequency > 0, rank, rng)
        self.context.vectors[:, 0] = 1
        core = rng.normal(0, INITIAL_DEVIATION, (self.ranks.prod() * factors, factors))
        core[:factors] = np.eye(factors)
        self.core = padded(core)
        self._average()
        return rows

    def epoch(self, arrays: tuple[Any, ...], rates: list[float]) -> None:
        all_rates = np.array([*rates, self.settings.core_penalty], np.float32)
        tucker_epoch(*arrays, all_rates, self.ranks, self.modes.frequency == 0, self.core)
        self._average()

    def _average(self) -> None:
        starts, frequency, vectors = self.modes.starts[:-1], self.modes.frequency[:, None], self.context.vectors
        vectors[starts] = np.add.reduceat(vectors * frequency, starts) * inverse(np.add.reduceat(frequency, starts))

    def combine(self, users: Any, contexts: list[Any]) -> Any:
        outer, width = users, self.settings.factors
        for vectors, rank in zip(contexts[::-1], self.ranks[::-1], strict=True):
            outer = vectors.take(np.arange(rank), 1).reshape(-1, rank, 1) * outer.reshape(-1, 1, width)
            width *= rank
        return outer.reshape(-1, width) @ self.core[:, : self.settings.factors]
