"""How a named model becomes part of a release, giving nobody away."""

from dataclasses import replace

import numpy as np

from pocketrec_server.learning.crowd import Crowd
from pocketrec_server.learning.dataset import MIN_CONTRIBUTORS, MISSING, Array, Dataset
from pocketrec_server.learning.export.extension import Export
from pocketrec_server.learning.export.scorer import PlainScorer
from pocketrec_server.learning.models import feedback
from pocketrec_server.learning.models.base import Model, ModelError
from pocketrec_server.learning.models.factor_export import export_factors
from pocketrec_server.learning.models.factors import FactorModel
from pocketrec_server.learning.models.registry import create
from pocketrec_server.learning.models.score_export import export_scores
from pocketrec_shared.actions import Action
from pocketrec_shared.errors import TrainingError


def fit_for_release(spec: str, crowd: Crowd, repeats: bool, seed: int) -> tuple[PlainScorer, Export | None]:
    """Fit a registered model on what may count for others. Gives what `exported` does."""
    # A class from a file could not be held to the rule of three people, and a job's settings must not name code to run.
    model = create(spec, seed, from_file=False)
    if not model.has("scores"):
        raise ModelError(f"{spec} can be evaluated, but it is not one of the models that ship")
    model.repeats, model.min_people = repeats, MIN_CONTRIBUTORS
    data = shareable(crowd, model)
    model.fit(data)
    return exported(model, data)


def exported(model: Model, data: Dataset, only: Array | None = None) -> tuple[PlainScorer, Export | None]:
    """What ranks on a device and, for a factor model fitted to ratings, what predicts there.

    `only` is that of `export_scores`.
    """
    if isinstance(model, FactorModel):
        ranking, rating = export_factors(model, data)
        predicts = model.has("predict") and feedback.is_rated(data.events)
        return PlainScorer(ranking, model.criterion), rating if predicts else None
    return PlainScorer(export_scores(model, data, only), model.criterion), None


def shareable(crowd: Crowd, model: Model) -> Dataset:
    """The data less withheld items, sensed visits, trust that is not shared, and tags and contexts of too few people.

    Factors of an item would give its few raters away, so a factor model also loses the items of too few people. Other
    models count the people behind each vote themselves.
    """
    data, events = crowd.dataset, crowd.dataset.events
    public = np.array([not item.withheld for item in data.items])
    events = events.take(public[events.item] & ((events.action != Action.VISIT) | model.solitary))
    if isinstance(model, FactorModel):
        common = feedback.people(events.user, events.item, len(public)) >= MIN_CONTRIBUTORS
        if not common.any():
            raise TrainingError(
                f"this model needs items that {MIN_CONTRIBUTORS} named people chose or rated, and has none"
            )
        events = events.take(common[events.item])
    context = events.context.copy()
    for column, allowed in zip(context.T, crowd.common_context, strict=True):
        common = allowed & (feedback.people(events.user, column, len(allowed)) >= MIN_CONTRIBUTORS)
        column[~np.append(common, False)[column]] = MISSING
    tags = data.tags.take(public[data.tags.item])
    tags = tags.take((feedback.people(tags.user, tags.tag, len(data.tag_names)) >= MIN_CONTRIBUTORS)[tags.tag])
    items = [item if not item.withheld else replace(item, tags=()) for item in data.items]
    return replace(data, items=items, events=replace(events, context=context), trust=crowd.trust, tags=tags)
