"""What people did, as far as it may count for others. Everything that ships to all is derived from here."""

from functools import cached_property

import numpy as np
from scipy import sparse

from pocketrec_server.learning.dataset import MIN_CONTRIBUTORS, MISSING, Array, Dataset
from pocketrec_server.learning.export.history import event_weights, rating_scale
from pocketrec_server.learning.export.pairs import pair_arrays
from pocketrec_server.learning.patterns.baskets import baskets_of
from pocketrec_server.learning.patterns.pairs import top_partners
from pocketrec_server.learning.sparse import cosine_neighbours, matrix, sampled_rows, with_values
from pocketrec_shared.actions import Action
from pocketrec_shared.context import BUILT_IN, context_token

NEIGHBOURS = 48
PARTNERS = 24
#: A cosine keeps five binary digits. That ranks as well as all of them, and compresses to a fifth.
_COSINE_STEPS = 32


class Crowd:
    """Sensed visits, items that await approval, and whatever a person came to dislike count for nobody else."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.shape = len(dataset.users), len(dataset.items)
        self.rating_scale = rating_scale(dataset.events)
        self.trust = dataset.trust.take(dataset.trust.shared & (dataset.trust.user != dataset.trust.trusted))
        events, weight = dataset.events, event_weights(dataset.events, self.rating_scale)
        withheld = np.array([item.withheld for item in dataset.items], bool)
        public = (events.action != Action.VISIT) & ~withheld[events.item]
        named = public & (events.user != MISSING)
        net = matrix(events.user[named], events.item[named], (weight * events.count)[named], self.shape)
        #: [users, items]: the summed weight of a person's events, where that is positive.
        self.liking = with_values(net, np.maximum(net.data, 0))
        #: The events that speak for an item, and their weights.
        self.events, self.weight = events.take(public & (weight > 0)), weight[public & (weight > 0)]
        self.named_people = np.bincount(self.liking.indices, minlength=self.shape[1])
        #: For each item. Nothing links two anonymous events, so each stands for a person.
        self.people = self.named_people + np.bincount(
            self.events.item[self.events.user == MISSING], minlength=self.shape[1]
        )

    @cached_property
    def usual_liking(self) -> float:
        return float(np.log1p(self.liking.data).mean()) if self.liking.nnz else float(np.log(2))

    @cached_property
    def affinity(self) -> sparse.csr_array:
        """`liking` on a scale on which 1 is usual, whether the data counts visits or plays."""
        return with_values(self.liking, np.log1p(self.liking.data) / self.usual_liking)

    @cached_property
    def common_affinity(self) -> sparse.csr_array:
        """`affinity` for the items that enough people share."""
        return with_values(
            self.affinity, self.affinity.data * (self.named_people >= MIN_CONTRIBUTORS)[self.affinity.indices]
        )

    @cached_property
    def common_context(self) -> list[Array]:
        """For each context name, the mask of the values that enough people share."""
        masks, anonymous = [], self.events.user == MISSING
        for (name, values), column in zip(self.dataset.context.items(), self.events.context.T, strict=True):
            named = (column != MISSING) & ~anonymous
            people = np.diff(matrix(column[named], self.events.user[named], 1, (len(values), self.shape[0])).indptr)
            visits = np.bincount(column[(column != MISSING) & anonymous], minlength=len(values))
            # An operator's own name might hold anything, so there all anonymous events together count as one person.
            masks.append(people + (visits if name in BUILT_IN else visits > 0) >= MIN_CONTRIBUTORS)
        return masks

    @cached_property
    def context_tokens(self) -> Array:
        named = zip(self.dataset.context.items(), self.common_context, strict=True)
        tokens = [
            context_token(name, values[at]) for (name, values), mask in named for at in np.flatnonzero(mask).tolist()
        ]
        return np.array(tokens, np.int64)

    @cached_property
    def neighbours(self) -> sparse.csr_array:
        choosers = sampled_rows(sampled_rows(self.common_affinity).sqrt().T.tocsr())
        cosines = cosine_neighbours(choosers, NEIGHBOURS, MIN_CONTRIBUTORS)
        fraction, exponent = np.frexp(cosines.data)
        return with_values(cosines, np.ldexp(np.round(fraction * _COSINE_STEPS) / _COSINE_STEPS, exponent))

    @cached_property
    def arrays(self) -> dict[str, Array]:
        """The item pairs that every release has, whatever its model."""
        return {
            **pair_arrays("neighbour", self.neighbours),
            **pair_arrays("partner", top_partners(baskets_of(self.events, self.shape[1]), PARTNERS)),
        }
