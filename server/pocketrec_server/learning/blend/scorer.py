"""The default model as the list graphs see it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from pocketrec_server.learning.blend import fold_in, rough
from pocketrec_server.learning.blend.factors import FactorSettings, factor_arrays
from pocketrec_server.learning.blend.habits import context_weights
from pocketrec_server.learning.blend.network import PRIOR, Network
from pocketrec_server.learning.blend.popularity import end_s, popularity, successors
from pocketrec_server.learning.blend.reasons import PHRASES, explain
from pocketrec_server.learning.blend.regression import regression_weights
from pocketrec_server.learning.blend.scoring import Scoring
from pocketrec_server.learning.blend.signals import SIGNALS
from pocketrec_server.learning.blend.votes import Votes
from pocketrec_server.learning.crowd import Crowd
from pocketrec_server.learning.export.builder import Builder
from pocketrec_server.learning.export.history import Own
from pocketrec_server.learning.export.limits import Asked
from pocketrec_server.learning.export.pairs import packed, pair_arrays
from pocketrec_server.learning.export.scorer import Rough, Scored
from pocketrec_server.learning.export.value import Value
from pocketrec_shared.runtime import Array

ROUGH = np.array([signal.rough for signal in SIGNALS])


@dataclass(frozen=True)
class Weights:
    """What is learned on held-out choices. The defaults serve until there are any."""

    factors: FactorSettings = field(default_factory=FactorSettings)
    rough: Array = field(default_factory=lambda: PRIOR * ROUGH)
    network: Network = field(default_factory=Network.flat)
    #: Criteria whose signals are all 0.
    without: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Blend:
    arrays: Mapping[str, Array]
    context_weights: Mapping[str, float]
    votes: Votes
    weights: Weights
    phrases = PHRASES

    @classmethod
    def fit(cls, crowd: Crowd, weights: Weights, seed: int, asked: Array | None = None) -> Blend:
        """`asked` names the only users who need a profile."""
        regression, step = regression_weights(crowd)
        # What only `load` reads comes first, so that a list never maps it.
        arrays = {
            **pair_arrays("successor", successors(crowd)),
            "regression_levels": packed(crowd.neighbours, regression),
            "regression_step": step.astype(np.float16),
            "popularity_level": popularity(crowd),
            **factor_arrays(crowd, weights.factors, seed),
            "model_end_s": end_s(crowd),
            "usual_liking": np.array(crowd.usual_liking, np.float32),
        }
        return cls(arrays, context_weights(crowd), Votes(crowd, asked), weights)

    @property
    def rough(self) -> dict[str, float]:
        weights = zip(SIGNALS, self.weights.rough.tolist(), strict=True)
        return {signal.name: weight * (signal.criterion not in self.weights.without) for signal, weight in weights}

    def person(self, user: int | None) -> Mapping[str, Array]:
        return self.votes.of(user)

    def leading(self, g: Builder) -> Value:
        return rough.with_factors(g)

    def load(self, g: Builder) -> dict[str, Value]:
        return g.define(fold_in.load(g)) | rough.load(g, self.rough)

    def fold_in(self, g: Builder, own: Own) -> dict[str, Value]:
        return g.define(fold_in.fold_in(g, own)) | rough.fold_in(g, self.rough)

    def scoring(self, asked: Asked) -> tuple[Rough, Callable[[Value], Scored]]:
        scoring, network, tilt = Scoring(asked, self.weights.without), self.weights.network, asked.g["tilt"]

        def score(items: Value) -> Scored:
            reading = scoring.read(items)
            signals = reading.signals
            return Scored(
                parts=network.parts(signals, tilt),
                explain=lambda rows, always: explain(scoring, network, reading, rows, always),
                trusted=lambda rows: signals.table[rows].take(signals.names.index("friends"), 1) > 0,
            )

        return rough.rough_score(scoring, self.rough), score
