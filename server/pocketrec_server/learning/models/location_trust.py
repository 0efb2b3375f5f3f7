"""Location trust."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import sparse

from pocketrec_server.learning.dataset import Array, Dataset
from pocketrec_server.learning.models import feedback
from pocketrec_server.learning.models.base import Settings
from pocketrec_server.learning.models.correlation import Correlation
from pocketrec_server.learning.models.ordering import batches
from pocketrec_server.learning.models.votes import HistoryModel, has_entries
from pocketrec_server.learning.sparse import row_of_entry, scaled_rows, top_products, with_values


@dataclass(frozen=True)
class LocationSettings(Settings):
    neighbours: int = 50
    correlation_share: float = 0.5


class LocationTrust(HistoryModel):
    """P(place | u) = sum w_uv [v has been there] / sum w_uv, over the heaviest other users.

    w_uv = share * the correlation of their visit counts + (1 - share) * the fraction of u's places that v knows too.
    That fraction is the trust: it is worked out from visits, so the model needs no stated trust.
    """

    settings: LocationSettings = LocationSettings()
    grid: ClassVar = {"neighbours": (10, 20, 50, 100, 200), "correlation_share": (0.0, 0.25, 0.5, 0.75)}

    def fit(self, data: Dataset) -> None:
        super().fit(data)
        correlation, share = Correlation(feedback.counts(data)), self.settings.correlation_share
        visitors, visits = self.chosen.T.tocsr(), correlation.counts.T.tocsr()
        # These rows are long, and the product's compiled loop picks their best without sorting them.
        blocks, unchanged = [], sparse.eye_array(len(self.served), format="csr")
        for rows in batches(len(self.served), len(self.served)):
            own, products = self.chosen[rows], correlation.counts[rows] @ visits
            alike = correlation(rows.start + row_of_entry(products), products.indices, products.data)
            weights = share * with_values(products, alike) + (1 - share) * scaled_rows(own, own.sum(axis=1)) @ visitors
            others = with_values(weights, weights.data * (weights.indices != rows.start + row_of_entry(weights)))
            blocks.append(top_products(others, unchanged, self.settings.neighbours))
        self.weights = feedback.shares(sparse.vstack(blocks, "csr"))
        self.served = has_entries(self.weights)

    def user_scores(self, users: Array) -> Array:
        return np.asarray(self.tally(self.weights[users]).toarray())
