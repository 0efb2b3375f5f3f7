"""What the models that score by people's histories have in common."""

import numpy as np
from scipy import sparse

from pocketrec_server.learning.dataset import Array, Dataset
from pocketrec_server.learning.models import feedback
from pocketrec_server.learning.models.base import Cases, Model


class HistoryModel(Model):
    """Scores that depend on the person alone. Someone of whom the model has nothing to say gets what is popular."""

    criterion = "people"
    #: [users + 1]: whom the model can say something of. Unless a subclass knows better, those who chose something.
    served: Array

    def fit(self, data: Dataset) -> None:
        self.chosen, self.popularity = feedback.chosen(data), feedback.popularity(data, self.min_people)
        self.served = has_entries(self.chosen)

    def user_scores(self, users: Array) -> Array:
        """[users, items], for distinct users."""
        raise NotImplementedError

    def scores(self, cases: Cases) -> Array:
        users, position = np.unique(cases.user, return_inverse=True)
        scores = self.user_scores(users)
        scores[~self.served[users]] = self.popularity
        return scores if np.array_equal(users, cases.user) else scores[position]

    def serves(self, cases: Cases) -> Array:
        return self.served[cases.user]

    def tally(self, weights: sparse.csr_array) -> sparse.csr_array:
        """[rows, items]: the summed weights of the neighbours who chose each item, where enough of them did."""
        votes = weights @ self.chosen
        return votes * ((weights > 0) @ self.chosen >= self.min_people) if self.min_people > 1 else votes

    def shares_of_candidates(self, votes: sparse.csr_array, users: Array) -> sparse.csr_array:
        """Each user's votes over the sum of those that went to items that they may be offered."""
        offered = votes if self.repeats else votes - votes * self.chosen[users]
        scales = np.repeat(feedback.inverse(offered.sum(axis=1)), np.diff(votes.indptr))
        return sparse.csr_array((votes.data * scales, votes.indices, votes.indptr), votes.shape)


def has_entries(matrix: sparse.csr_array) -> Array:
    return np.asarray(np.diff(matrix.indptr) > 0)
