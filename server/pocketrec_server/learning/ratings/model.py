"""The default rating predictor as a model that `evaluate` can compare."""

import numpy as np

from pocketrec_server.learning.dataset import MISSING, Array, Dataset
from pocketrec_server.learning.export.builder import Builder
from pocketrec_server.learning.models.base import Cases, Model
from pocketrec_server.learning.ratings.export import export_predictor
from pocketrec_server.learning.ratings.graph import as_trained
from pocketrec_server.learning.ratings.sampler import Effort
from pocketrec_shared.context import context_token
from pocketrec_shared.ranking.asked import EXAMPLE, runs
from pocketrec_shared.runtime import Graph


class BayesianRatings(Model):
    """Predicts with the very arrays and formula that ship, a person's cases at a time."""

    signals = ("context", "trust", "tags")
    #: None suits it to the size of the data.
    effort: Effort | None = None

    def fit(self, data: Dataset) -> None:
        self.export = export_predictor(data, self.seed, lambda step, share: None, self.effort)
        self._tokens = [
            np.array([*(context_token(name, value) for value in values), 0]) for name, values in data.context.items()
        ]
        g = Builder({**self.export.arrays, **self.export.person(None), **EXAMPLE})
        n_names = len(np.unique(self.export.arrays.get("rating_token_name", ())))
        self._graph = Graph(g.finish({"rating": as_trained(g, n_names)}))

    def predict(self, cases: Cases, items: Array) -> Array:
        tokens = np.zeros((len(cases), len(self._tokens) + 1), np.int64)
        for column, of_value in enumerate(self._tokens):
            tokens[:, column] = of_value[cases.context[:, column]]
        asked = {"asked_item": items.astype(np.int64), "asked_time_s": cases.time_s, "asked_token": tokens}
        ratings = np.empty(len(cases), np.float32)
        for user, rows in cases.by_user():
            arrays = {**self.export.arrays, **self.export.person(None if user == MISSING else user)}
            own = runs({name: column[rows] for name, column in asked.items()})
            ratings[rows] = np.concatenate([self._graph(arrays | run)["rating"] for run in own])
        return ratings
