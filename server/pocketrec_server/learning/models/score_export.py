"""A model that needs histories, on a device: the person's top scores in their profile, and then what is popular."""

from functools import lru_cache

import numpy as np

from pocketrec_server.learning.dataset import MIN_CONTRIBUTORS, MISSING, Array, Dataset
from pocketrec_server.learning.export.arrays import padded_to_catalogue
from pocketrec_server.learning.export.builder import Builder
from pocketrec_server.learning.export.extension import Export
from pocketrec_server.learning.export.value import Value
from pocketrec_server.learning.models import feedback, ordering
from pocketrec_server.learning.models.base import Cases, Model, Predictions
from pocketrec_server.learning.models.votes import HistoryModel

#: A profile holds this many scores of new items, and as many of items that the person knows.
TOP_SCORES = 300


def export_scores(model: Model, data: Dataset, only: Array | None = None) -> Export:
    """Scores in the profile are above 0. All other items score their popularity less 1.

    `only` lists, in order, the users whose profiles will be asked for, if those are not all.
    """
    places, (users, items) = ordering.id_places(data), feedback.shape_of(data)
    known = feedback.table(data.events.user, data.events.item, (users, items))
    offered = np.array([not item.withheld for item in data.items])
    wanted, step = np.arange(users) if only is None else only, max(1, ordering.BATCH_CELLS // items)

    # Profiles are asked for one by one and in order, and scoring is far quicker in batches.
    @lru_cache(maxsize=1)
    def batch(number: int) -> tuple[Array, Array]:
        cases = Cases.of_users(wanted[number * step : (number + 1) * step], data)
        scores, own = model.scores(cases), known[cases.user].toarray() > 0
        scores = scores - scores.min(axis=1, keepdims=True)
        backed = (scores > 0) & offered & model.serves(cases)[:, None]
        groups = [own] if model.criterion == "habit" else [own, ~own]
        top = np.hstack([ordering.best(scores, backed & group, places, TOP_SCORES) for group in groups])
        if model.has("predict") and feedback.is_rated(data.events):
            rows, columns = np.nonzero(top != MISSING)
            unbacked = ~Predictions.of(model.predict(cases.take(rows), top[rows, columns])).covered
            top[rows[unbacked], columns[unbacked]] = MISSING
        return top, np.take_along_axis(scores, top, axis=1).astype(np.float32)

    def person(user: int | None) -> dict[str, Array]:
        if user is None or not isinstance(model, HistoryModel):
            return {"method_item": np.zeros(0, np.int32), "method_score": np.zeros(0, np.float32)}
        number, row = divmod(int(wanted.searchsorted(user)), step)
        top, scores = (table[row] for table in batch(number))
        return {"method_item": top[top != MISSING], "method_score": scores[top != MISSING]}

    def formula(g: Builder) -> Value:
        return (padded_to_catalogue(g, g["method_popularity"]) - 1).put(g["method_item"], g["method_score"])

    popularity = feedback.popularity(data, MIN_CONTRIBUTORS)
    return Export({"method_popularity": popularity / (popularity.max() or np.float32(1))}, person, formula)
