"""Item-based collaborative filtering."""

import numpy as np
from scipy import sparse

from pocketrec_server.learning.dataset import Array, Dataset
from pocketrec_server.learning.models import feedback
from pocketrec_server.learning.models.base import Cases, Predictions
from pocketrec_server.learning.models.knn import NeighbourModel
from pocketrec_server.learning.models.pearson import Pearson
from pocketrec_server.learning.sparse import cosine_neighbours


class ItemKNN(NeighbourModel):
    """r = mean_i + sum s_ij (r_uj - mean_j) / sum s_ij, over the items j that u rated which are most like i.

    Without ratings, score = sum s_ij [u chose j], over the items most like i.
    """

    criterion = "similar"

    def fit(self, data: Dataset) -> None:
        super().fit(data)
        neighbours, shrink = self.settings.neighbours, self.settings.shrink
        if self.rated:
            self.pearson = Pearson(feedback.ratings(data).T.tocsr(), neighbours, shrink, min_common=self.min_people)
        else:
            self.leads_to = cosine_neighbours(self.chosen.T.tocsr(), neighbours, self.min_people).T.tocsr()

    def votes(self, users: Array) -> sparse.csr_array:
        return self.chosen[users] @ self.leads_to

    def user_scores(self, users: Array) -> Array:
        if self.rated:
            return self.pearson.grid(np.arange(len(self.popularity)), users).values.T.copy()
        return np.asarray(self.votes(users).toarray())

    def predict(self, cases: Cases, items: Array) -> Predictions:
        return self.pearson.pairs(items, cases.user)
