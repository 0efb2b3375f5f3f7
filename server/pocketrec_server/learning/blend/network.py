"""The blend: from signals to criteria.

    criterion = its signals . linear weights + f(its signals, all else) - f(0, all else)

f is a small network, one for each of taste, similar, people and habit. So a criterion with no data is 0, and yet how
much a habit counts may depend on the distance, or on how long the person has been away. The other criteria are linear,
with no weight below 0: nearer, cheaper and a better fit never lower them.
"""

from dataclasses import dataclass

import numpy as np

from pocketrec_server.learning.blend.signals import SIGNALS
from pocketrec_server.learning.export.value import Value
from pocketrec_shared.ranking.query import CRITERIA
from pocketrec_shared.runtime import Array

_UNITS = {"taste": 16, "similar": 12, "people": 8, "habit": 28}
#: [signals, criteria] and [hidden units, criteria]: what belongs to what.
SIGNAL_IN = np.array([[signal.criterion == name for name in CRITERIA] for signal in SIGNALS], np.float32)
UNIT_IN = np.equal.outer(np.repeat(list(_UNITS), list(_UNITS.values())), CRITERIA).astype(np.float32)
#: [signals, hidden units]: the inputs that are a unit's own, and the others that it sees.
OWN = (SIGNAL_IN @ UNIT_IN.T) * np.array([[signal.bent] for signal in SIGNALS], np.float32)
SIDE = (1 - SIGNAL_IN @ UNIT_IN.T) * np.array([[s.bent or s.criterion == "near"] for s in SIGNALS], np.float32)
PRIOR = np.array([signal.prior for signal in SIGNALS], np.float32)


@dataclass(frozen=True)
class Network:
    #: [signals]
    linear: Array
    #: [signals]: the range met in training. The network is never asked about anything outside it.
    lowest: Array
    highest: Array
    #: [signals, hidden units]
    first: Array
    #: [hidden units]
    bias: Array
    second: Array

    @classmethod
    def flat(cls, linear: Array = PRIOR) -> "Network":
        """A linear blend."""
        signals, units = np.zeros(len(SIGNALS), np.float32), np.zeros(len(UNIT_IN), np.float32)
        return cls(linear, signals, signals, np.zeros_like(OWN), units, units)

    def parts(self, signals: Value) -> Value:
        """[items, criteria] from [items, signals]."""
        parts = signals @ (self.linear[:, None] * SIGNAL_IN)
        if not self.second.any():
            return parts
        # Eleven bits of a weight are plenty, and the rest would not compress.
        first = self.first.astype(np.float16)
        met = signals.at_least(self.lowest).at_most(self.highest)
        without = met.op("Gemm", met.like(first * SIDE), met.like(self.bias))
        hidden = met.op("Gemm", met.like(first * OWN), without).relu() - without.relu()
        return hidden.op("Gemm", met.like(self.second[:, None] * UNIT_IN), parts)
