"""The experiments of the papers whose methods are offered. Each gives its reports, with its own findings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pocketrec_server.learning.dataset import Array, Dataset
from pocketrec_server.learning.evaluation.findings import comparison
from pocketrec_server.learning.evaluation.plan import EvaluationError, Plan
from pocketrec_server.learning.evaluation.report import Report
from pocketrec_server.learning.evaluation.run import run
from pocketrec_server.learning.progress import Progress

#: Guo, Zhang and Yorke-Smith's figures for all users of FilmTrust.
TRUSTSVD_PUBLISHED = {"mae": 0.607, "rmse": 0.787}
TRUSTSVD_TOLERANCE = 0.005


class Experiment(NamedTuple):
    name: str
    report: Report
    #: The metrics that the paper is about.
    metrics: Sequence[str]


def trustsvd(data: Dataset, progress: Progress) -> Iterator[Experiment]:
    """Five folds with the published settings, which are the defaults."""
    plan = Plan(split="k-fold", task="rating", remove=["trust"], shuffle=["trust"], release_size=False)
    report = _complete(run(data, ["mf", "svdpp", "trustsvd", "tesvdpp", "tsvdpp"], plan, progress))
    found = [comparison(report, "trustsvd", "svdpp", "rmse")]
    if "cold" in report.results["trustsvd"].figures:
        others = "svdpp", "trustsvd (trust removed)"
        found += [comparison(report, "trustsvd", other, "rmse", "cold") for other in others]
    for metric, published in TRUSTSVD_PUBLISHED.items():
        value = report.figure("trustsvd", metric).value
        agrees = "within" if abs(value - published) <= TRUSTSVD_TOLERANCE else "not within"
        found.append(f"trustsvd's {metric} is {value:.4f}: {agrees} {TRUSTSVD_TOLERANCE} of the published {published}.")
    yield _experiment("trustsvd", report, found, ("rmse", "mae"))


def trust_k(data: Dataset, progress: Progress) -> Iterator[Experiment]:
    """UR-TOP-m keeps the items with at least m ratings. Each method ranks by predicted rating, and again by votes."""
    lengths = (10, 5, *range(15, 51, 5))
    plan = Plan(split="k-fold", task="ranking", k=lengths, per="user", repeats=False, release_size=False)
    forms = {"": "", " by votes": ",ratings=false"}
    models = {name + form: name + forms[form] for form in forms for name in ("user-knn", "item-knn", "trust-k")}
    for least in 5, 10, 20:
        kept = _with_items(data, np.bincount(data.events.item, minlength=len(data.items)) >= least)
        report = _complete(run(kept, models, replace(plan, metric="precision@10"), progress))
        found = [
            comparison(report, f"trust-k{form}", other + form, metric)
            for form in forms
            for metric in ("precision@10", "diversity@10")
            for other in ("user-knn", "item-knn")
        ]
        yield _experiment(f"ur-top-{least}", report, found, ("precision", "diversity"))


def tag_fusion(data: Dataset, progress: Progress) -> Iterator[Experiment]:
    """Ten folds with one hidden item for each user. Every variant validates four settings."""
    plan = Plan(split="leave-one-out", folds=10, task="ranking", per="user", repeats=False, release_size=False)
    models = {"user-based": "tag-fusion,user_share=1", "item-based": "tag-fusion,user_share=0", "fusion": "tag-fusion"}
    report = _complete(run(data, models, replace(plan, remove=["tags"], tune=4, metric="recall@10"), progress))
    found = [comparison(report, "fusion", other, "recall@10") for other in ("user-based", "item-based")]
    yield _experiment("tag-fusion", report, found, ("recall",))


def location_trust(data: Dataset, progress: Progress, held: Array | None) -> Iterator[Experiment]:
    """First visits in the last fifth of the time, or in `held`. Every model may validate five settings."""
    plan = Plan(task="ranking", per="user", repeats=False, shuffle=["trust"], tune=5, release_size=False)
    models = ["user-knn", "item-knn", "location-trust", "social-trust"]
    report = _complete(run(data, models, replace(plan, metric="event_ndcg@10"), progress, held))
    found = [comparison(report, model, plain, "event_ndcg@10") for model in models[2:] for plain in models[:2]]
    yield _experiment("location-trust", report, found, ("event_ndcg", "event_hit", "precision", "recall"))


def _complete(report: Report) -> Report:
    for name, result in report.results.items():
        if result.error:
            raise EvaluationError(f"{name} failed: {result.error}")
    return report


def _experiment(name: str, report: Report, found: list[str], metrics: Sequence[str]) -> Experiment:
    return Experiment(name, replace(report, findings=[*report.findings, *found]), metrics)


def _with_items(data: Dataset, kept: Array) -> Dataset:
    events = data.events.take(kept[data.events.item])
    events = replace(events, item=(np.cumsum(kept, dtype=np.int32) - 1)[events.item])
    return replace(data, events=events, items=[data.items[item] for item in np.flatnonzero(kept).tolist()])
