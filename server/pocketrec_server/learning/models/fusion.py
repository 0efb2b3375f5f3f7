"""The fusion of user-based and item-based filtering."""

from dataclasses import asdict, dataclass
from typing import ClassVar

from pocketrec_server.learning.dataset import Array, Dataset
from pocketrec_server.learning.models.base import Cases, Predictions
from pocketrec_server.learning.models.item_knn import ItemKNN
from pocketrec_server.learning.models.knn import NeighbourModel, NeighbourSettings
from pocketrec_server.learning.models.user_knn import UserKNN


@dataclass(frozen=True)
class FusionSettings(NeighbourSettings):
    user_share: float = 0.5


class Fusion(NeighbourModel):
    """r = share * user-based + (1 - share) * item-based. Votes are first divided by their sum over the candidates."""

    settings: FusionSettings = FusionSettings()
    grid: ClassVar = {**NeighbourModel.grid, "user_share": (0.25, 0.5, 0.75)}

    def fit(self, data: Dataset) -> None:
        super().fit(data)
        settings = {name: value for name, value in asdict(self.settings).items() if name != "user_share"}
        self.parts = UserKNN(**settings).fit_within(self, data), ItemKNN(**settings).fit_within(self, data)

    def coordinates(self, users: Array) -> list[Array]:
        """The user-based and the item-based scores, each [users, items]."""
        if self.rated:
            return [part.user_scores(users) for part in self.parts]
        return [self.shares_of_candidates(part.votes(users), users).toarray() for part in self.parts]

    def fused(self, by_user: Array, by_item: Array) -> Array:
        return self.settings.user_share * by_user + (1 - self.settings.user_share) * by_item

    def user_scores(self, users: Array) -> Array:
        return self.fused(*self.coordinates(users))

    def predict(self, cases: Cases, items: Array) -> Predictions:
        by_user, by_item = (part.predict(cases, items) for part in self.parts)
        return Predictions(self.fused(by_user.values, by_item.values), by_user.covered | by_item.covered)
