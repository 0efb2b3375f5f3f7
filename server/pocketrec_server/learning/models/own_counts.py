"""The baseline for lists in which items come again."""

import numpy as np

from pocketrec_server.learning.dataset import Array, Dataset
from pocketrec_server.learning.models import feedback
from pocketrec_server.learning.models.votes import HistoryModel


class OwnCounts(HistoryModel):
    """score = the number of the person's own choices of the item, and then its popularity."""

    criterion = "habit"
    solitary = True

    def fit(self, data: Dataset) -> None:
        super().fit(data)
        self.counts = feedback.counts(data)

    def user_scores(self, users: Array) -> Array:
        # Float32 would lose a small share beside a large count.
        scores, own = np.tile(self.popularity.astype(float), (len(users), 1)), self.counts[users].tocoo()
        scores[own.coords] += own.data
        return scores
