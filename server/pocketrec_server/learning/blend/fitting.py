"""Fits the blend to held-out choices: a softmax over each choice and its rivals."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from pocketrec_server.learning.blend.network import OWN, PRIOR, SIDE, Network
from pocketrec_server.learning.blend.signals import SIGNALS
from pocketrec_shared.runtime import Array

#: How many choices' worth of evidence the prior weights have.
_PRIOR_STRENGTH = 12.0
#: With fewer choices than this the blend stays linear.
_ENOUGH_FOR_NETWORK = 1500
_BATCH = 64
_STEPS = 2400
_RATE = 0.006
_DECAY = 0.2
_FLOOR = np.array([signal.floor for signal in SIGNALS], np.float32)


@dataclass(frozen=True)
class Choices:
    #: [choices, options, signals]. The first option is the one that was chosen.
    signals: Array
    #: [choices, options]: the logarithm of how many items an option stands for.
    offset: Array

    def __len__(self) -> int:
        return len(self.offset)

    def take(self, rows: Array | slice) -> "Choices":
        return Choices(self.signals[rows], self.offset[rows])


def fit_linear(choices: Choices, usable: Array) -> Array:
    """Weights for the `usable` signals, drawn towards their priors. A signal that never varies keeps its prior."""
    varies = usable & (choices.signals != choices.signals[:, :1]).any(axis=(0, 1))
    weights = PRIOR * usable
    if not varies.any():
        return weights
    signals = np.ascontiguousarray(choices.signals[:, :, varies])
    rows, prior = signals.reshape(-1, signals.shape[2]), PRIOR[varies]

    def objective(trial: Array) -> tuple[float, Array]:
        loss, slope = _softmax_loss((rows @ trial.astype(np.float32)).reshape(choices.offset.shape) + choices.offset)
        pull = _PRIOR_STRENGTH / len(choices) * (trial - prior)
        return loss + pull @ (trial - prior) / 2, slope.ravel() @ rows + pull

    bounds = [(floor, None) for floor in _FLOOR[varies]]
    weights[varies] = minimize(objective, prior, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 40}).x
    return weights


def fit_network(choices: Choices, seed: int) -> Network:
    """The linear blend, and then the network on top of it where that does better on choices kept from both."""
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(choices))
    linear = fit_linear(choices.take(order[:6000]), np.array([signal.criterion is not None for signal in SIGNALS]))
    if len(choices) < _ENOUGH_FOR_NETWORK:
        return Network.flat(linear)
    lowest, highest = np.minimum(choices.signals.min(axis=(0, 1)), 0), np.maximum(choices.signals.max(axis=(0, 1)), 0)
    checking, learning = choices.take(order[: len(order) // 10]), order[len(order) // 10 :]
    descent = _Descent(choices.take(order[:2000]).signals, linear, rng)
    best, least = Network.flat(linear), descent.loss(checking)
    steps = min(_STEPS, 12 * len(learning) // _BATCH)
    for step, batch in zip(range(1, steps + 1), _batches(learning, rng), strict=False):
        descent.step(choices.take(batch), _RATE * min(step / 30, 1.02 - step / steps))
        if step % (steps // 8) == 0 and (loss := descent.loss(checking)) < least:
            best, least = descent.network(lowest, highest), loss
    return best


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
    """Adam with weight decay. The network's inputs are standardised, by way of its weights."""

    def __init__(self, sample: Array, linear: Array, rng: np.random.Generator) -> None:
        self._mean, spread = sample.mean(axis=(0, 1)), sample.std(axis=(0, 1))
        # A rare signal has a small spread, and must not be blown up for it.
        self._gain = ((spread > 1e-4) / np.maximum(spread, 0.3)).astype(np.float32)[:, None]
        self._moves = (sample != sample[:, :1]).any(axis=(0, 1)) & np.array([s.criterion is not None for s in SIGNALS])
        first = rng.standard_normal(OWN.shape, np.float32) * (0.25 * OWN + 0.08 * SIDE)
        self._weights = [linear.copy(), first, *np.zeros((2, OWN.shape[1]), np.float32)]
        self._moments = [np.zeros((2, *weights.shape), np.float32) for weights in self._weights]
        self._steps = 0

    def network(self, lowest: Array, highest: Array) -> Network:
        linear, first, bias, second = self._weights
        return Network(
            linear.copy(), lowest, highest, first * self._gain, bias - self._mean @ (first * self._gain), second.copy()
        )

    def _forward(self, choices: Choices) -> tuple[float, Array, Array, Array, Array]:
        net = self.network(self._mean, self._mean)
        rows = choices.signals.reshape(-1, len(SIGNALS))
        without = rows @ (net.first * SIDE) + net.bias
        both = np.maximum(rows @ (net.first * OWN) + without, 0)
        np.maximum(without, 0, out=without)
        scores = rows @ net.linear + both @ net.second - without @ net.second
        loss, slope = _softmax_loss(scores.reshape(choices.offset.shape) + choices.offset)
        return loss, slope.ravel(), rows, both, without

    def loss(self, choices: Choices) -> float:
        return self._forward(choices)[0]

    def slopes(self, choices: Choices) -> list[Array]:
        _, slope, rows, both, without = self._forward(choices)
        second = self._weights[3]
        weighted = np.column_stack([rows * slope[:, None], slope]).T
        through_both, through_without = (weighted @ np.sign(side) * second for side in (both, without))
        through_side = through_both - through_without
        first = (
            through_both[:-1] * OWN + through_side[:-1] * SIDE - np.outer(self._mean, through_side[-1]) * (OWN + SIDE)
        )
        return [slope @ rows * self._moves, first * self._gain, through_side[-1], slope @ both - slope @ without]

    def step(self, choices: Choices, rate: float) -> None:
        self._steps += 1
        decays = (0, _DECAY, 0, _DECAY)
        for weights, slope, (mean, square), decay in zip(
            self._weights, self.slopes(choices), self._moments, decays, strict=True
        ):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            spread = np.sqrt(square / (1 - 0.99**self._steps)) + 1e-4
            weights -= rate * (mean / (1 - 0.9**self._steps) / spread + decay * weights)
        np.maximum(self._weights[0], _FLOOR, out=self._weights[0], where=self._moves)
