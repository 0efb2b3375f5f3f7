"""Fits the blend to held-out choices: a softmax over each choice and its rivals."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from pocketrec_server.learning.blend.network import OWN, PRIOR, SIDE, Network
from pocketrec_server.learning.blend.scorer import ROUGH
from pocketrec_server.learning.blend.signals import SIGNALS
from pocketrec_shared.runtime import Array

#: How many choices' worth of evidence the prior weights have.
_PRIOR_STRENGTH = 12.0
#: With fewer choices than this the blend stays linear.
_ENOUGH_FOR_NETWORK = 1500
_MOST_FOR_LINEAR = 2000
_MOST_TO_CHECK = 400
_BATCH = 64
_EPOCHS = 10
_MOST_STEPS = 3200
_RATE = 0.006
_DECAY = 0.4
_FLOOR = np.array([signal.floor for signal in SIGNALS], np.float32)
_RANKS = np.array([signal.criterion is not None for signal in SIGNALS])


@dataclass(frozen=True)
class Choices:
    #: [choices, options, signals]. The first option is the one that was chosen.
    signals: Array
    #: [choices, options]: the logarithm of how many items an option stands for.
    offset: Array

    def __len__(self) -> int:
        return len(self.offset)

    def take(self, rows: Array) -> Choices:
        return Choices(self.signals[rows], self.offset[rows])


def fit_rough(choices: Choices) -> Array:
    """No habit counts against an item here: that would free a few places on the shortlist, and lose likely choices."""
    habits = [signal.criterion == "habit" for signal in SIGNALS]
    return fit_linear(choices, ROUGH, np.where(habits, np.maximum(_FLOOR, 0), _FLOOR))


def fit_linear(choices: Choices, usable: Array, floors: Array = _FLOOR) -> Array:
    """Weights for the `usable` signals, drawn towards their priors. A signal that never varies keeps its prior."""
    varies = usable & (choices.signals != choices.signals[:, :1]).any(axis=(0, 1))
    weights = PRIOR * usable
    if not varies.any():
        return weights
    signals = choices.signals.compress(varies, axis=2)
    rows, prior = signals.reshape(-1, signals.shape[2]), PRIOR[varies]

    def objective(trial: Array) -> tuple[float, Array]:
        loss, slope = _softmax_loss((rows @ trial.astype(np.float32)).reshape(choices.offset.shape) + choices.offset)
        pull = _PRIOR_STRENGTH / len(choices) * (trial - prior)
        return loss + pull @ (trial - prior) / 2, slope.ravel() @ rows + pull

    bounds = [(floor, None) for floor in floors[varies]]
    weights[varies] = minimize(objective, prior, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 40}).x
    return weights


def fit_network(choices: Choices, seed: int) -> Network:
    """The linear blend, and then the network on top of it where that does better on choices kept from both."""
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(choices))
    linear = fit_linear(choices.take(order[:_MOST_FOR_LINEAR]), _RANKS)
    if len(choices) < _ENOUGH_FOR_NETWORK:
        return Network.flat(linear)
    descent = _Descent(choices, order[:2000], linear, rng)
    checking, learning = np.split(order, [min(len(order) // 10, _MOST_TO_CHECK)])
    linear_loss, steps = descent.loss(checking), min(_MOST_STEPS, _EPOCHS * len(learning) // _BATCH)
    # The rate stays high, and the mean of the later half of the steps evens out their noise.
    total = [np.zeros_like(weights) for weights in descent.weights]
    for step, batch in zip(range(1, steps + 1), _batches(learning, rng), strict=False):
        descent.step(batch, _RATE * min(step / 30, 1.4 - step / steps))
        if step > steps // 2:
            total = list(map(np.add, total, descent.weights, strict=True))
    descent.weights = [weights / (steps - steps // 2) for weights in total]
    return descent.network() if descent.loss(checking) < linear_loss else Network.flat(linear)


def _batches(rows: Array, rng: np.random.Generator) -> Iterator[Array]:
    while True:
        yield from rng.permutation(rows)[: len(rows) // _BATCH * _BATCH].reshape(-1, _BATCH)


def _softmax_loss(scores: Array) -> tuple[float, Array]:
    """The mean of -log P(first option), and its slope in each score."""
    scores = scores - scores.max(axis=1, keepdims=True)
    odds = np.exp(scores)
    totals = odds.sum(axis=1, keepdims=True)
    slope = odds / totals
    slope[:, 0] -= 1
    return float((np.log(totals[:, 0]) - scores[:, 0]).mean(dtype=np.float64)), slope / np.float32(len(scores))


class _Descent:
    """Adam with weight decay, on batches of the choices. The network's inputs are standardised, by way of its weights.

    Most data lacks most signals, so only those that occur are worked on.
    """

    def __init__(self, choices: Choices, sample: Array, linear: Array, rng: np.random.Generator) -> None:
        rows = choices.signals.reshape(-1, len(SIGNALS))
        self._lowest, self._highest = rows.min(axis=0, initial=0), rows.max(axis=0, initial=0)
        self._linear, self._offset = linear, choices.offset
        self._live = live = np.flatnonzero(self._lowest < self._highest)
        # A last input of 1 takes the bias.
        self._inputs = choices.signals.take([*live, 0], axis=2)
        self._inputs[:, :, -1] = 1
        signals = self._inputs[sample, :, :-1]
        self._mean, spread = signals.mean(axis=(0, 1)), signals.std(axis=(0, 1))
        # A rare signal has a small spread, and must not be blown up for it.
        self._gain = ((spread > 1e-4) / np.maximum(spread, 0.3)).astype(np.float32)[:, None]
        self._moves = (signals != signals[:, :1]).any(axis=(0, 1)) & _RANKS[live]
        self._seen, self._side = (OWN + SIDE)[live], SIDE[live]
        first = (rng.standard_normal(OWN.shape, np.float32) * (0.12 * OWN + 0.04 * SIDE))[live]
        self.weights = [linear[live], first, *np.zeros((2, OWN.shape[1]), np.float32)]
        self._moments = [np.zeros((2, *weights.shape), np.float32) for weights in self.weights]
        self._steps = 0

    def network(self) -> Network:
        linear, first = self._linear.copy(), np.zeros_like(OWN)
        linear[self._live], (first[self._live], bias) = self.weights[0], self._first_layer()
        return Network(linear, self._lowest, self._highest, first, bias, self.weights[3].copy())

    def _first_layer(self) -> tuple[Array, Array]:
        first = self.weights[1] * self._gain
        return first, self.weights[2] - self._mean @ first

    def _forward(self, batch: Array) -> tuple[float, Array, Array, Array]:
        """The hidden units come twice: with their own signals, and without."""
        (linear, *_, second), (first, bias) = self.weights, self._first_layer()
        rows = self._inputs[batch].reshape(-1, self._inputs.shape[2])
        hidden = rows @ np.block([[first * self._seen, first * self._side], [bias, bias]])
        np.maximum(hidden, 0, out=hidden)
        scores = rows[:, :-1] @ linear + hidden @ np.concatenate([second, -second])
        loss, slope = _softmax_loss(scores.reshape(len(batch), -1) + self._offset[batch])
        return loss, slope.ravel(), rows, hidden

    def loss(self, batch: Array) -> float:
        return self._forward(batch)[0]

    def slopes(self, batch: Array) -> list[Array]:
        _, slope, rows, hidden = self._forward(batch)
        second = np.subtract(*np.split(slope @ hidden, 2))
        active = np.greater(hidden, 0, out=hidden)
        both, without = ((rows * slope[:, None]).T @ active).reshape(-1, 2, len(second)).swapaxes(0, 1) * self.weights[
            3
        ]
        bias = both[-1] - without[-1]
        first = (both[:-1] - np.outer(self._mean, bias)) * self._seen - without[:-1] * self._side
        return [slope @ rows[:, :-1] * self._moves, first * self._gain, bias, second]

    def step(self, batch: Array, rate: float) -> None:
        self._steps += 1
        decays = (0, _DECAY, 0, _DECAY)
        for weights, slope, (mean, square), decay in zip(
            self.weights, self.slopes(batch), self._moments, decays, strict=True
        ):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            spread = np.sqrt(square / (1 - 0.99**self._steps)) + 1e-4
            weights -= rate * (mean / (1 - 0.9**self._steps) / spread + decay * weights)
        np.maximum(self.weights[0], _FLOOR[self._live], out=self.weights[0], where=self._moves)
