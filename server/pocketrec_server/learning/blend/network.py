"""The blend: from signals to criteria.

    criterion = its signals . linear weights + f(its signals, all else) - f(0, all else)

f is a small network, one for each of taste, similar, people and habit. So a criterion with no data is 0, and yet how
much a habit counts may depend on the distance, or on how long the person has been away. The other criteria are linear,
with no weight below 0: nearer, cheaper and a better fit never lower them.
"""

from dataclasses import dataclass

import numpy as np

from pocketrec_server.learning.blend.columns import Columns
from pocketrec_server.learning.blend.signals import NAMES, SIGNALS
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
    #: [signals]: the range met in training. The network is never asked about anything larger, of either sign.
    lowest: Array
    highest: Array
    #: [signals, hidden units]
    first: Array
    #: [hidden units]
    bias: Array
    second: Array

    @classmethod
    def flat(cls, linear: Array = PRIOR) -> Network:
        """A linear blend."""
        signals, units = np.zeros(len(SIGNALS), np.float32), np.zeros(len(UNIT_IN), np.float32)
        return cls(linear, signals, signals, np.zeros_like(OWN), units, units)

    def parts(self, signals: Columns, tilt: Value) -> Value:
        """[items, criteria], each times its `tilt`."""
        parts = signals.table @ self._linear_of(signals)
        if self.second.any():
            parts = self._hidden(self._met(signals)).times_plus(self._second, parts)
        # A product with a diagonal matrix is quicker than one with each short row.
        return parts @ (tilt * np.eye(len(CRITERIA)))

    def losses(self, signals: Columns, rows: Value, instead: Value, groups: Array, tilt: Value) -> Value:
        """[groups, rows]: how much the score of some items falls when one group of signals has other values.

        `groups` are masks over `signals.names`, and `instead` is [names, 1].
        """
        weights = tilt @ self._linear_of(signals).T
        falls = (signals.table[rows] - instead.transposed()) * weights
        losses = falls.like(groups).op("Gemm", falls, transB=1)
        if not self.second.any():
            return losses
        # The first trial has no signal replaced, and groups that the network sees alike share one.
        seen = groups[:, [signals.names.index(name) for name in self._inputs]]
        replaced, trial = np.unique([np.zeros_like(seen[0]), *seen], axis=0, return_inverse=True)
        met = self._met(signals)[rows]
        trials = met + (self._met(Columns(signals.names, instead)) - met) * replaced[:, None]
        scores = self._hidden(trials.reshape(-1, len(self._inputs))) @ (tilt.like(self._second) @ tilt.new_axis())
        one_hot = np.eye(len(replaced))[trial.ravel()]
        return scores.like(one_hot[0] - one_hot[1:]).times_plus(scores.reshape(len(replaced), -1), losses)

    def _linear_of(self, signals: Columns) -> Array:
        """[names, criteria]. A column that is no signal counts for nothing."""
        weights: Array = np.equal.outer(signals.names, NAMES) @ (self.linear[:, None] * SIGNAL_IN)
        return weights

    @property
    def _live(self) -> Array:
        """Most data lacks many signals, and the network has no weights for those."""
        return np.flatnonzero(self.first.any(axis=1) & (self._reach > 0))

    @property
    def _inputs(self) -> list[str]:
        return [NAMES[at] for at in self._live]

    @property
    def _reach(self) -> Array:
        reach: Array = np.maximum(-self.lowest, self.highest)
        return reach

    @property
    def _second(self) -> Array:
        weights: Array = self.second[:, None] * UNIT_IN
        return weights

    def _met(self, signals: Columns) -> Value:
        """[items, inputs], each as a share of its reach."""
        return (signals.ordered(self._inputs).values * (1 / self._reach[self._live, None])).clip(-1, 1).transposed()

    def _hidden(self, met: Value) -> Value:
        # Eleven bits of a weight are plenty, and the rest would not compress.
        first = (self.first * self._reach[:, None]).astype(np.float16)
        without = met.times_plus((first * SIDE)[self._live], self.bias)
        return met.times_plus((first * OWN)[self._live], without).relu() - without.relu()
