"""How alike two people's visits are."""

import numpy as np
from scipy import sparse

from pocketrec_server.learning.dataset import Array
from pocketrec_server.learning.models.feedback import inverse


class Correlation:
    """Pearson correlation between whole rows of counts, zeros included, floored at 0.

    Rows with nothing in common correlate negatively, so only pairs that overlap need asking about.
    """

    def __init__(self, counts: sparse.csr_array) -> None:
        self.counts = counts.astype(float)
        self.sums = self.counts.sum(axis=1)
        variation = self.counts.power(2).sum(axis=1) - self.sums**2 / counts.shape[1]
        self.scales = inverse(np.sqrt(variation.clip(0)))

    def __call__(self, first: Array, second: Array, products: Array) -> Array:
        """For pairs of rows and their dot products."""
        covariation = products - self.sums[first] * self.sums[second] / self.counts.shape[1]
        correlations: Array = covariation.clip(0) * self.scales[first] * self.scales[second]
        return correlations
