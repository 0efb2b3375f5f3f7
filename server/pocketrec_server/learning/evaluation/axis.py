"""The axis of a plot. The console draws with it too, so it imports none of the learning code."""

import math
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Axis:
    ticks: list[float]

    @classmethod
    def over(cls, values: Sequence[float]) -> Axis:
        """Round numbers that span the values."""
        low, high = min(values), max(values)
        rough = (high - low) / 5 or 0.1
        step = next(s for factor in (1, 2, 5, 10) if (s := factor * 10 ** math.floor(math.log10(rough))) >= rough)
        first = math.floor(round(low / step, 9))
        return cls([round(n * step, 12) for n in range(first, max(math.ceil(round(high / step, 9)), first + 1) + 1)])

    def at(self, value: float, length: float) -> float:
        return round(length * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 1)
