"""What user-based filtering, item-based filtering and their fusions have in common."""

from dataclasses import dataclass
from typing import ClassVar

from pocketrec_server.learning.dataset import Dataset
from pocketrec_server.learning.models import feedback
from pocketrec_server.learning.models.base import Settings
from pocketrec_server.learning.models.votes import HistoryModel


@dataclass(frozen=True)
class NeighbourSettings(Settings):
    neighbours: int = 50
    #: A correlation over c co-ratings is multiplied by c / (c + shrink).
    shrink: float = 25.0
    #: Off, rating data is read as who chose what, and no ratings are predicted. That often makes better lists.
    ratings: bool = True


class NeighbourModel(HistoryModel):
    """Pearson correlation and predicted ratings on rating data; cosine and votes on any other."""

    settings: NeighbourSettings = NeighbourSettings()
    grid: ClassVar = {"neighbours": (10, 20, 50, 100, 200), "shrink": (0.0, 25.0, 100.0)}

    def fit(self, data: Dataset) -> None:
        super().fit(data)
        self.rated = self.settings.ratings and feedback.is_rated(data.events)

    def has(self, method: str) -> bool:
        return super().has(method) and (method != "predict" or self.settings.ratings)
