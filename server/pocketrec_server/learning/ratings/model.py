"""The default rating predictor as a model that `evaluate` can compare."""

import numpy as np

from pocketrec_server.learning.dataset import MISSING, Array, Dataset
from pocketrec_server.learning.export.builder import Builder
from pocketrec_server.learning.models.base import Cases, Model
from pocketrec_server.learning.ratings.export import export_predictor
from pocketrec_server.learning.ratings.graph import as_rating, estimate, keys_of
from pocketrec_server.learning.ratings.sampler import Effort
from pocketrec_shared.context import context_token
from pocketrec_shared.runtime import Graph

_BATCH = 256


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
        points = {"item": np.zeros(1, np.int64), "time_s": np.zeros(1, np.int64), "token": np.zeros((1, 1), np.int64)}
        stranger = self.export.person(None)
        g = Builder({**self.export.arrays, **stranger, **points})
        n_names = len(np.unique(self.export.arrays.get("rating_token_name", ())))
        value = estimate(g, keys_of(g, g["item"], g["time_s"], g["token"], n_names), n_names)
        self._graph = Graph(g.finish({"rating": as_rating(g, value, g["rating_range"])}))

    def predict(self, cases: Cases, items: Array) -> Array:
        tokens = np.zeros((len(cases), len(self._tokens) + 1), np.int64)
        for column, of_value in enumerate(self._tokens):
            tokens[:, column] = of_value[cases.context[:, column]]
        points = {"item": items.astype(np.int64), "time_s": cases.time_s, "token": tokens}
        ratings = np.empty(len(cases), np.float32)
        order = np.argsort(cases.user, kind="stable")
        users, firsts = np.unique(cases.user[order], return_index=True)
        for user, rows in zip(users, np.split(order, firsts)[1:], strict=True):
            arrays = {**self.export.arrays, **self.export.person(None if user == MISSING else user)}
            for batch in np.split(rows, range(_BATCH, len(rows), _BATCH)):
                ratings[batch] = self._graph(arrays | {name: of[batch] for name, of in points.items()})["rating"]
        return ratings
