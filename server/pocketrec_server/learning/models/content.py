"""Content-based recommendation."""

import numpy as np

from pocketrec_server.learning.dataset import Array, Dataset
from pocketrec_server.learning.models import feedback
from pocketrec_server.learning.models.votes import HistoryModel, has_entries
from pocketrec_server.learning.sparse import unit_rows, with_values
from pocketrec_server.learning.text import index_text
from pocketrec_shared.errors import TrainingError


class Content(HistoryModel):
    """score = the cosine between the item's TF-IDF vector and the sum of those of the person's items.

    On rating data each of those counts by its rating less the middle of the scale.
    """

    signals = ("tags",)
    criterion = "similar"
    solitary = True

    def fit(self, data: Dataset) -> None:
        super().fit(data)
        self.vectors = index_text(data).vectors
        if not self.vectors.nnz and self.removed != "tags":
            raise TrainingError("this model needs titles, categories, descriptions or tags, and the items have none")
        self.holders, self.weights = self.vectors.T.tocsr(), self.chosen
        if feedback.is_rated(data.events):
            ratings = feedback.ratings(data)
            middle = (np.nanmin(data.events.rating) + np.nanmax(data.events.rating)) / 2
            self.weights = with_values(ratings, ratings.data - middle)
        self.served = abs(self.weights) @ has_entries(self.vectors) > 0

    def user_scores(self, users: Array) -> Array:
        return np.asarray((unit_rows(self.weights[users] @ self.vectors) @ self.holders).toarray())
