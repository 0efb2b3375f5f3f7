"""SVD++."""

from typing import ClassVar

import numpy as np
from scipy import sparse

from pocketrec_server.learning.dataset import Array, Dataset
from pocketrec_server.learning.models.factors import DescentSettings, FactorModel, Side
from pocketrec_server.learning.models.feedback import Targets, shape_of, table
from pocketrec_server.learning.models.implicit_loops import rating_epoch
from pocketrec_server.learning.models.lanes import width_of
from pocketrec_server.learning.sparse import scaled_rows


def root_mean(members: sparse.csr_array) -> sparse.csr_array:
    """Weights that sum each row's members and divide by the root of their number."""
    return scaled_rows(members.sign(), np.sqrt(np.diff(members.indptr)))


class Descent:
    """The state of a fit in which a user is p_u plus a weighted sum of rows of y.

    Those rows are the items that the user rated and then, if `others` [users + 1, any] is given, its columns.
    """

    def __init__(self, model: FactorModel, data: Dataset, others: sparse.csr_array | None = None) -> None:
        self.model, self.rng = model, np.random.default_rng(model.seed)
        self.targets = targets = Targets.of(data, self.rng, by_user=True)
        model.meet(data, targets)
        rated = table(np.delete(targets.user, targets.drawn), np.delete(targets.item, targets.drawn), shape_of(data))
        blocks = [root_mean(members) for members in (rated, others) if members is not None]
        self.terms = sparse.hstack(blocks, "csr")
        model.met_users |= np.diff(self.terms.indptr) > 0
        self.starts = np.searchsorted(targets.user, np.arange(len(model.met_users) + 1))
        self.users, self.items, self.y = (
            Side.random(met, model.settings.factors, self.rng, model.settings.deviation)
            for met in (model.met_users, model.met_items, self.terms.sum(axis=0) > 0)
        )
        self.width = width_of(self.items.vectors)

    def epoch(self, penalties: tuple[Array, ...], rate: float) -> float:
        """One pass over the ratings. Gives the sum of squared errors."""
        targets, users, items = self.targets, self.users, self.items
        ratings = self.rng.permutation(len(users.bias)), self.starts, targets.item, targets.value
        terms = self.terms.indptr, self.terms.indices, self.terms.data
        tables = users.vectors, items.vectors, self.y.vectors, users.bias, items.bias
        squares: float = rating_epoch(*ratings, terms, *tables, penalties, np.float32(rate), self.width)
        targets.redraw(len(items.bias), self.rng)
        return squares

    def finish(self) -> None:
        whole = Side(self.users.vectors + self.terms @ self.y.vectors, self.users.bias)
        self.model.finish(whole, self.items, self.model.settings.factors)


class SVDPlusPlus(FactorModel):
    """r = mean + b_u + b_i + q_i · (p_u + the sum of y_j over the items j that u rated / the root of their number)."""

    settings = DescentSettings()
    grid: ClassVar = {"factors": (10, 32), "penalty": (0.02, 0.05, 0.1, 0.15, 0.2), "epochs": (20, 50, 100)}

    def fit(self, data: Dataset) -> None:
        descent = Descent(self, data)
        sides = descent.users, descent.items, descent.y
        penalties = tuple(np.full_like(side.bias, self.settings.penalty) for side in sides)
        for _ in range(self.settings.epochs):
            descent.epoch(penalties, self.settings.learning_rate)
        descent.finish()
