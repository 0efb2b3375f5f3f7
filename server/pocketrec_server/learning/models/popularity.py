"""The baseline for lists, and what other models fall back on."""

import numpy as np

from pocketrec_server.learning.dataset import Array, Dataset
from pocketrec_server.learning.models import feedback
from pocketrec_server.learning.models.base import Cases, Model


class Popularity(Model):
    """score = the item's share of all choices."""

    def fit(self, data: Dataset) -> None:
        self.popularity = feedback.popularity(data, self.min_people)

    def scores(self, cases: Cases) -> Array:
        return np.tile(self.popularity, (len(cases), 1))
