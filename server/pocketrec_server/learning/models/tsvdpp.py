"""TSVD++."""

from dataclasses import asdict, dataclass
from typing import ClassVar

import numpy as np

from pocketrec_server.learning.dataset import Dataset
from pocketrec_server.learning.models import feedback
from pocketrec_server.learning.models.factors import FactorModel, Side
from pocketrec_server.learning.models.tesvdpp import TrusteeSVD
from pocketrec_server.learning.models.trustsvd import TrustSettings, TrustSVD


@dataclass(frozen=True)
class TwoWaySettings(TrustSettings):
    truster_share: float = 0.5


class TwoWayTrustSVD(FactorModel):
    """r = share * TRSVD++ + (1 - share) * TESVD++.

    The two are fitted apart, so their factors do not line up. They are laid side by side, which mixes the predictions.
    """

    settings: TwoWaySettings = TwoWaySettings()
    grid: ClassVar = {**TrustSVD.grid, "truster_share": (0.25, 0.5, 0.75)}
    signals = ("trust",)

    def fit(self, data: Dataset) -> None:
        self.require("trust", feedback.trust(data).nnz)
        settings = asdict(self.settings)
        share = settings.pop("truster_share")
        first, second = (kind(**settings).fit_within(self, data) for kind in (TrustSVD, TrusteeSVD))
        self.mean, self.unit, self.met_items = first.mean, first.unit, first.met_items
        self.met_users = first.met_users | second.met_users
        self.users = Side(
            np.hstack([share * first.users.vectors, (1 - share) * second.users.vectors]),
            share * first.users.bias + (1 - share) * second.users.bias,
        )
        self.items = Side(
            np.hstack([first.items.vectors, second.items.vectors]),
            share * first.items.bias + (1 - share) * second.items.bias,
        )
