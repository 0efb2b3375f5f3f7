"""TrustSVD (Guo, Zhang and Yorke-Smith, AAAI 2015), which is also TRSVD++."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import sparse

from pocketrec_server.learning.dataset import Dataset
from pocketrec_server.learning.models import feedback
from pocketrec_server.learning.models.factors import DescentSettings, FactorModel
from pocketrec_server.learning.models.implicit_loops import trust_epoch
from pocketrec_server.learning.models.svdpp import Descent


@dataclass(frozen=True)
class TrustSettings(DescentSettings):
    penalty: float = 1.2
    #: How much fitting the trust edges counts, beside fitting the ratings.
    trust_weight: float = 0.9


class TrustSVD(FactorModel):
    """SVD++ whose user also holds the sum of w_v over those whom they trust, and where p_u · w_v fits the trust in v.

    A parameter's penalty is divided by the root of its number of ratings or edges, and is charged at every one of them.
    The paper's formula charges it once, but its published figures come from code that does as this does.
    """

    settings: TrustSettings = TrustSettings()
    grid: ClassVar = {"penalty": (0.3, 0.6, 0.9, 1.2, 2.0), "trust_weight": (0.1, 0.5, 0.9)}
    signals = ("trust",)

    def graph(self, data: Dataset) -> sparse.csr_array:
        return feedback.trust(data)

    def fit(self, data: Dataset) -> None:
        settings, trust = self.settings, self.graph(data)
        self.require("trust", trust.nnz)
        # Weights on another scale, such as 1 to 100, would swamp the ratings.
        edges = trust.indptr, trust.indices, trust.data / trust.data.max(initial=1)
        descent = Descent(self, data, trust)
        users, items, y, targets = descent.users, descent.items, descent.y, descent.targets
        of_user, of_item = np.diff(descent.starts), np.bincount(targets.item, minlength=len(data.items))
        members = descent.terms > 0
        sizes, charges = (of_user, of_item, members.sum(axis=0)), (of_user, of_item, members.T @ of_user)
        penalties = tuple(settings.penalty * feedback.inverse(np.sqrt(size)) for size in sizes)
        of_truster = np.diff(trust.indptr)
        edge_penalty = feedback.inverse(np.sqrt(of_truster))
        rate, last_loss = settings.learning_rate, np.inf
        for _ in range(settings.epochs):
            loss = descent.epoch(penalties, rate)
            trust_rate = np.float32(rate * settings.trust_weight)
            trustees = y.vectors[len(data.items) :]
            squares = trust_epoch(edges, users.vectors, trustees, edge_penalty, trust_rate, descent.width)
            if len(targets.drawn):  # With fresh random items in each epoch, losses cannot be compared.
                continue
            lengths = [np.einsum("nf,nf->n", side.vectors, side.vectors) for side in (users, items, y)]
            loss += settings.trust_weight * (squares + np.sqrt(of_truster) @ lengths[0])
            for side, length, penalty, times in zip((users, items, y), lengths, penalties, charges, strict=True):
                loss += (penalty * times) @ (length + side.bias**2)
            # The bold driver: speed up while the loss falls.
            rate, last_loss = rate * (1.05 if loss < last_loss else 0.5), loss
        descent.finish()
