"""From a data set to a model part and its profiles."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from pocketrec_server.learning.blend.holdout import repeats_are_usual
from pocketrec_server.learning.blend.learn import learn_weights
from pocketrec_server.learning.blend.scorer import Blend
from pocketrec_server.learning.blend.tagging import with_tags_as_views
from pocketrec_server.learning.crowd import Crowd
from pocketrec_server.learning.dataset import Dataset
from pocketrec_server.learning.export.catalogue import build_catalogue
from pocketrec_server.learning.export.release import Release, Repeats
from pocketrec_server.learning.export.scorer import Scorer
from pocketrec_server.learning.models.shipping import fit_for_release
from pocketrec_server.learning.progress import Progress, within
from pocketrec_server.learning.ratings.export import export_predictor
from pocketrec_shared.context import normal
from pocketrec_shared.errors import TrainingError
from pocketrec_shared.release.part import Part


@dataclass(frozen=True)
class TrainSettings:
    model: str = "default"
    seed: int = 0
    #: Whether items that a person knows may come again. None decides from the events.
    repeats: bool | None = None
    repeats_by_category: Mapping[str, bool] = field(default_factory=dict)
    #: Criteria that the default model must do without.
    without: tuple[str, ...] = ()


@dataclass(frozen=True)
class Trained:
    model: Part
    #: Counts and held-out quality, as JSON can hold them.
    report: dict[str, Any]
    #: The profile of a user, by their place in `Dataset.users`.
    profile: Callable[[int], Part]


def train(dataset: Dataset, settings: TrainSettings, progress: Progress) -> Trained:
    """Equal data and settings give equal bytes. `progress` hears of each step, and of the share that is done."""
    if all(item.withheld for item in dataset.items):
        raise TrainingError("there is nothing to train on: import items or events first")
    dataset = dataset.with_clock_context()
    allowed = repeats_are_usual(dataset.events) if settings.repeats is None else settings.repeats
    repeats = Repeats(allowed, {normal(name): flag for name, flag in settings.repeats_by_category.items()})
    # The matrices are small, and a sum must not depend on how many threads shared it.
    with threadpool_limits(1, "blas"):
        catalogue = build_catalogue(dataset, None)
        scorer: Scorer
        if settings.model == "default":
            weights, quality = learn_weights(
                dataset, catalogue, repeats, settings.seed, within(progress, 0, 0.7), settings.without
            )
            progress("fitting on everything", 0.7)
            crowd = Crowd(with_tags_as_views(dataset))
            scorer, predictor = Blend.fit(crowd, weights, settings.seed), None
        else:
            progress(f"fitting {settings.model}", 0)
            crowd, quality = Crowd(dataset), {"ndcg@10": None}
            scorer, predictor = fit_for_release(settings.model, crowd, allowed, settings.seed)
        if predictor is None and np.isfinite(dataset.events.rating).any():
            predictor = export_predictor(dataset, settings.seed, within(progress, 0.8, 0.95))
        progress("writing the graphs", 0.95)
        release = Release(crowd, catalogue, scorer, repeats, predictor)
    counts = {"users": len(dataset.users), "items": len(dataset.items), "events": len(dataset.events)}
    return Trained(release.model, {"model": settings.model, "repeats": allowed, **counts, **quality}, release.profile)
