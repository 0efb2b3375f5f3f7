"""A hybrid of collaborative and content-based recommendation."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pocketrec_server.learning.dataset import Array, Dataset
from pocketrec_server.learning.models import feedback
from pocketrec_server.learning.models.base import Settings
from pocketrec_server.learning.models.content import Content
from pocketrec_server.learning.models.item_knn import ItemKNN
from pocketrec_server.learning.models.votes import HistoryModel


@dataclass(frozen=True)
class HybridSettings(Settings):
    neighbours: int = 50
    collaborative_share: float = 0.7


class Hybrid(HistoryModel):
    """score = share * item-based votes + (1 - share) * content, each scaled to 0 to 1 over the person's candidates.

    An item that nobody has chosen yet is scored by its content alone.
    """

    settings: HybridSettings = HybridSettings()
    grid: ClassVar = {"neighbours": (20, 50, 100, 200), "collaborative_share": (0.3, 0.5, 0.7, 0.9)}
    criterion = "similar"
    signals = ("tags",)

    def fit(self, data: Dataset) -> None:
        super().fit(data)
        self.content = Content().fit_within(self, data)
        self.collaborative = ItemKNN(neighbours=self.settings.neighbours, ratings=False).fit_within(self, data)
        self.share = np.float32(self.settings.collaborative_share) * (self.chosen.sum(axis=0) >= self.min_people)

    def user_scores(self, users: Array) -> Array:
        candidates = np.ones((len(users), len(self.share)), bool)
        if not self.repeats:
            candidates[self.chosen[users].nonzero()] = False
        votes, content = (_min_max(part.user_scores(users), candidates) for part in (self.collaborative, self.content))
        return np.asarray(self.share * votes + (1 - self.share) * content)


def _min_max(scores: Array, candidates: Array) -> Array:
    high = scores.max(axis=1, keepdims=True, where=candidates, initial=scores.min())
    low = scores.min(axis=1, keepdims=True, where=candidates, initial=scores.max())
    return np.asarray((scores - low) * feedback.inverse((high - low).clip(0)))
