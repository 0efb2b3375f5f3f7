"""Implicit ALS, the factor model inside the default model, on its own."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pocketrec_server.learning.dataset import Dataset
from pocketrec_server.learning.models import feedback
from pocketrec_server.learning.models.als import AlsSettings, fit_als
from pocketrec_server.learning.models.base import Model, Settings
from pocketrec_server.learning.models.factors import FactorModel, Side
from pocketrec_server.learning.models.votes import has_entries
from pocketrec_server.learning.sparse import with_values


@dataclass(frozen=True)
class ImplicitSettings(AlsSettings, Settings):
    confidence: float = 2.0


class ImplicitALS(FactorModel):
    """score = p_u · q_i, fitted to 1 where u chose i and 0 elsewhere, weighted by 1 + confidence * ln(1 + count)."""

    settings: ImplicitSettings = ImplicitSettings()
    grid: ClassVar = {"factors": (16, 32, 64, 128), "penalty": (3.0, 10.0, 30.0, 100.0), "confidence": (0.5, 2.0, 8.0)}
    predict = Model.predict  # type: ignore[assignment]

    def fit(self, data: Dataset) -> None:
        counts = feedback.counts(data)
        confidence = with_values(counts, self.settings.confidence * np.log1p(counts.data))
        users, items = fit_als(confidence, self.settings, self.seed)
        self.mean, self.unit, self.met_users, self.met_items = 0, 1, has_entries(counts), counts.sum(axis=0) > 0
        # A trace of popularity orders the list of someone with no vector.
        trace = 1e-4 * feedback.popularity(data, self.min_people)
        self.finish(Side(users, np.zeros(len(users), np.float32)), Side(items, trace), self.settings.factors)
