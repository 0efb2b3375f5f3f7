"""Social trust, with edge and node trust and influence."""

import numpy as np
from numba import njit
from scipy import sparse

from pocketrec_server.learning.dataset import MISSING, NO_TIME, Array, Dataset, pair_keys
from pocketrec_server.learning.models import feedback
from pocketrec_server.learning.models.correlation import Correlation
from pocketrec_server.learning.models.votes import HistoryModel, has_entries
from pocketrec_server.learning.sparse import row_of_entry, with_values

#: Too little to overturn a real difference in influence.
_TIE_BREAK = 1e-9


class SocialTrust(HistoryModel):
    """score = the summed edge influence of the friends who have been there, and then their summed node influence.

    `edge_trust[u, v]` is v's share of the correlations between u's visit counts and their friends'. `edge_influence`
    multiplies it by v's share of the places that u has in common with friends, counting, where there are times, only
    those that the friend reached first. `node_trust` and `node_influence` sum these over a person's incoming edges.
    """

    signals = ("trust",)

    def fit(self, data: Dataset) -> None:
        super().fit(data)
        self.friends = friends = feedback.trust(data).sign()
        self.require("trust", friends.nnz)
        correlation, users = Correlation(feedback.counts(data)), row_of_entry(friends)
        counts = correlation.counts
        places = counts.indptr, counts.indices, counts.data, _first_times(data)
        products, led = _overlaps(users, friends.indices, *places)
        alike = correlation(users, friends.indices, products)
        unlike_all = np.bincount(users, alike, friends.shape[0]) == 0
        self.edge_trust = feedback.shares(with_values(friends, alike + unlike_all[users]))
        self.edge_influence = self.edge_trust * feedback.shares(with_values(friends, led))
        self.node_trust, self.node_influence = self.edge_trust.sum(axis=0), self.edge_influence.sum(axis=0)
        standing = sparse.diags_array(_TIE_BREAK * self.node_influence / (self.node_influence.sum() or 1), dtype=float)
        self.weights = self.edge_influence + friends @ standing
        self.served = self.weights @ has_entries(self.chosen) > 0

    def user_scores(self, users: Array) -> Array:
        # A release is fitted on only the edges whose trusted person shares, so one friend's visit may count there too.
        return np.asarray((self.weights[users] @ self.chosen).toarray())


def _first_times(data: Dataset) -> Array:
    """When each person first chose each item, in the order of the entries of `feedback.counts`."""
    events = data.events.take(feedback.is_choice(data.events) & (data.events.user != MISSING))
    order = np.argsort(events.time_s, kind="stable")
    _, first = np.unique(pair_keys(events.user, events.item)[order], return_index=True)
    return events.time_s[order[first]]


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _overlaps(
    users: Array, friends: Array, starts: Array, places: Array, counts: Array, times: Array
) -> tuple[Array, Array]:
    """For each edge, the dot product of the two rows of counts, and to how many shared places the friend led."""
    products, led = np.zeros(len(users)), np.zeros(len(users))
    for edge in range(len(users)):
        a, b = starts[users[edge]], starts[friends[edge]]
        while a < starts[users[edge] + 1] and b < starts[friends[edge] + 1]:
            mine, theirs = places[a], places[b]
            if mine == theirs:
                products[edge] += counts[a] * counts[b]
                led[edge] += times[b] < times[a] or times[a] == NO_TIME
            a += mine <= theirs
            b += theirs <= mine
    return products, led
