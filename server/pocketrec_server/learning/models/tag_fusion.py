"""Tag-aware fusion of user-based and item-based filtering."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import sparse

from pocketrec_server.learning.dataset import Array, Dataset
from pocketrec_server.learning.models import feedback
from pocketrec_server.learning.models.base import Settings
from pocketrec_server.learning.models.votes import HistoryModel, has_entries
from pocketrec_server.learning.sparse import cosine_neighbours, top_entries, top_products, unit_rows
from pocketrec_shared.context import normal


@dataclass(frozen=True)
class TagSettings(Settings):
    neighbours: int = 50
    user_share: float = 0.5


class TagFusion(HistoryModel):
    """score = share * su / sum su + (1 - share) * si / sum si, with sums over the person's candidates.

    su is the fraction of the nearest users who have the item, and si the summed cosine of the item's nearest items
    that the person has. Users are compared by their items and their tags, and items by their users and their tags.
    """

    settings: TagSettings = TagSettings()
    grid: ClassVar = {"neighbours": (20, 50, 100, 200), "user_share": (0.25, 0.5, 0.75)}
    signals = ("tags",)

    def fit(self, data: Dataset) -> None:
        super().fit(data)
        user_tags, item_tags = _tag_tables(data)
        self.require("tags", item_tags.nnz)
        k, share = self.settings.neighbours, self.settings.user_share
        users = sparse.hstack([self.chosen, user_tags], "csr")
        # A side with no share is not worked out.
        no_users, no_items = (sparse.csr_array((size, size), dtype=np.float32) for size in self.chosen.shape)
        self.near_users = cosine_neighbours(users, k).sign() if share > 0 else no_users
        self.leads_to = self._near_items(item_tags, k).T.tocsr() if share < 1 else no_items
        self.served = has_entries(self.near_users) | (self.served & (share < 1))

    def _near_items(self, tags: sparse.csr_array, k: int) -> sparse.csr_array:
        items = sparse.hstack([self.chosen.T.tocsr(), tags], "csr")
        if self.min_people == 1:
            return cosine_neighbours(items, k)
        # The people's part of a cosine counts only where there are enough of them. The tags' part always does.
        unit, users = unit_rows(items), self.chosen.shape[0]
        parts = (unit[:, :users], self.min_people), (unit[:, users:], 1)
        by_people, by_tags = (top_products(part, part.T.tocsr(), k, least, skip_diagonal=True) for part, least in parts)
        return top_entries(by_people + by_tags, k)

    def user_scores(self, users: Array) -> Array:
        by_user = self.shares_of_candidates(self.tally(self.near_users[users]), users)
        by_item = self.shares_of_candidates(self.chosen[users] @ self.leads_to, users)
        return np.asarray((self.settings.user_share * by_user + (1 - self.settings.user_share) * by_item).toarray())


def _tag_tables(data: Dataset) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Who has used which tag, and which item has which, from people or from the catalogue."""
    number = {name: tag for tag, name in enumerate(data.tag_names)}
    listed = [
        (i, number.setdefault(normal(tag), len(number))) for i, item in enumerate(data.items) for tag in item.tags
    ]
    items, tags = np.hstack([[data.tags.item, data.tags.tag], np.array(listed, np.int32).reshape(-1, 2).T])
    users, size = feedback.shape_of(data)
    by_user = feedback.table(data.tags.user, data.tags.tag, (users, len(number)))
    return by_user, feedback.table(items, tags, (size, len(number)))
