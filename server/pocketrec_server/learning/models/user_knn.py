"""User-based collaborative filtering."""

import numpy as np
from scipy import sparse

from pocketrec_server.learning.dataset import Array, Dataset
from pocketrec_server.learning.models import feedback
from pocketrec_server.learning.models.base import Cases, Predictions
from pocketrec_server.learning.models.knn import NeighbourModel
from pocketrec_server.learning.models.pearson import Pearson
from pocketrec_server.learning.models.votes import has_entries
from pocketrec_server.learning.sparse import cosine_neighbours


class UserKNN(NeighbourModel):
    """r = mean_u + sum s_uv (r_vi - mean_v) / sum s_uv, over the raters v of i who are most like u.

    Without ratings, score = sum s_uv [v chose i] / sum s_uv, over the users most like u.
    """

    def fit(self, data: Dataset) -> None:
        super().fit(data)
        neighbours, shrink = self.settings.neighbours, self.settings.shrink
        if self.rated:
            self.pearson = Pearson(feedback.ratings(data), neighbours, shrink, min_voters=self.min_people)
        else:
            self.weights = feedback.shares(cosine_neighbours(self.chosen, neighbours))
            self.served = has_entries(self.weights)

    def votes(self, users: Array) -> sparse.csr_array:
        return self.tally(self.weights[users])

    def user_scores(self, users: Array) -> Array:
        if self.rated:
            return self.pearson.grid(users, np.arange(len(self.popularity))).values
        return np.asarray(self.votes(users).toarray())

    def predict(self, cases: Cases, items: Array) -> Predictions:
        return self.pearson.pairs(cases.user, items)
