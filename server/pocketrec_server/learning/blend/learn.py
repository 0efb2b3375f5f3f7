"""Chooses the default model's settings and weights on held-out choices, with the signals read from its own graphs."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from pocketrec_server.learning.blend.factors import FactorSettings, fit_taste
from pocketrec_server.learning.blend.fitting import Choices, fit_linear, fit_network
from pocketrec_server.learning.blend.holdout import Case, Holdout
from pocketrec_server.learning.blend.scorer import ROUGH, Blend, Weights
from pocketrec_server.learning.blend.scoring import Scoring
from pocketrec_server.learning.blend.signals import NAMES, SIGNALS
from pocketrec_server.learning.crowd import Crowd
from pocketrec_server.learning.dataset import MISSING, Array, Dataset
from pocketrec_server.learning.export import lists
from pocketrec_server.learning.export.builder import Builder
from pocketrec_server.learning.export.catalogue import build_catalogue
from pocketrec_server.learning.export.limits import Asked
from pocketrec_server.learning.export.release import Formula, Release, Repeats
from pocketrec_server.learning.export.value import Value
from pocketrec_shared.ranking.ranker import Ranker

Progress = Callable[[str, float], None]
#: With fewer held-out choices than this, the prior weights stay.
_ENOUGH = 30
_MOST_CHOICES = 20_000
_ROUGH_CHOICES = 2000
_CHECKED_CHOICES = 1000
#: A choice's rivals: the top of the shortlist, a sample of the rest of it, and a sample of all other items.
_TOP, _LOWER, _OUTSIDE = 24, 20, 3


def learn_weights(
    dataset: Dataset, repeats: Repeats, seed: int, progress: Progress
) -> tuple[Weights, dict[str, float | None]]:
    """The weights, and their NDCG@10 on held-out choices that they were not fitted to."""
    holdout = Holdout(dataset, repeats.allowed, seed)
    if len(holdout.choices) < _ENOUGH:
        return Weights(), {"ndcg@10": None, "held_out_choices": 0}
    checked, choices = np.split(holdout.choices, [min(_CHECKED_CHOICES, len(holdout.choices) // 10)])
    crowd, catalogue = Crowd(holdout.rest), build_catalogue(holdout.rest, 0)
    progress("choosing the factors' settings", 0.0)
    weights = Weights(_factor_settings(crowd, dataset, choices, seed))
    progress("fitting on all but the held-out choices", 0.15)
    blend = Blend.fit(crowd, weights, seed)

    def cases(
        weights: Weights, name: str, formula: Callable[[Blend], Formula], rows: Array
    ) -> tuple[Ranker, Iterable[Case]]:
        trial = replace(blend, weights=weights)
        release = Release(crowd, catalogue, trial, repeats, graphs={name: formula(trial)})
        ranker = Ranker(release.model, catalogue)
        return ranker, holdout.cases(release, ranker, rows, varied=name != "rank")

    rng = np.random.default_rng(seed)
    progress("learning to pick a shortlist", 0.3)
    seen = _observe(*cases(weights, "signals", _signals, choices[:_ROUGH_CHOICES]), _ROUGH_CHOICES, rng, outside=24)
    weights = replace(weights, rough=fit_linear(seen, ROUGH))
    progress("reading the signals of held-out choices", 0.4)
    seen = _observe(*cases(weights, "signals", _signals, choices[:_MOST_CHOICES]), _MOST_CHOICES, rng, _OUTSIDE)
    progress("learning the criteria's weights", 0.7)
    weights = replace(weights, network=fit_network(seen, seed))
    progress("checking", 0.95)
    quality = _ndcg(
        *cases(weights, "rank", lambda trial: lambda g: {"item": lists.rank(g, trial)["line_item"]}, checked)
    )
    return weights, {"ndcg@10": quality, "held_out_choices": len(holdout.choices)}


def _factor_settings(crowd: Crowd, dataset: Dataset, choices: Array, seed: int) -> FactorSettings:
    """The settings whose factors alone rank best the held-out items that are new to a person."""
    events = dataset.events.take(choices[:_MOST_CHOICES])
    events = events.take(events.user != MISSING)
    common = np.flatnonzero(np.bincount(crowd.common_affinity.indices, minlength=crowd.shape[1]))
    events = events.take(np.isin(events.item, common))
    if len(events):
        events = events.take(np.flatnonzero(crowd.liking[events.user, events.item] == 0)[:3000])
    if len(events) < 10 * _ENOUGH:
        return FactorSettings()
    chosen, known = np.searchsorted(common, events.item), crowd.liking[events.user][:, common]

    def quality(settings: FactorSettings) -> float:
        users, items = fit_taste(crowd, settings, seed)
        gain, items = 0.0, items[common]
        for start in range(0, len(events), 250):
            block = slice(start, start + 250)
            scores = users[events.user[block]] @ items.T
            scores[known[block].nonzero()] = -np.inf
            ranks = (scores >= np.take_along_axis(scores, chosen[block, None], 1)).sum(axis=1)
            gain += (1 / np.log2(ranks + 1)).sum()
        return gain

    return max(
        (FactorSettings(*pair) for pair in ((2.0, 15.0), (6.0, 15.0), (6.0, 60.0), (20.0, 60.0), (20.0, 200.0))),
        key=quality,
    )


def _signals(blend: Blend) -> Formula:
    def formula(g: Builder) -> dict[str, Value]:
        """The shortlist, followed by the items that `excluded` names, and their signals."""
        asked = Asked(g)
        scoring = Scoring(asked)
        penalty = asked.penalty()
        rough = scoring.rough(dict(zip(NAMES, blend.weights.rough.tolist(), strict=True)))
        items = g.concat([lists.shortlist(rough, penalty), g["search_term"]])
        return {"items": items, "eligible": penalty[items].equals(0), "signals": scoring.signals(items).values}

    return formula


def _observe(ranker: Ranker, cases: Iterable[Case], most: int, rng: np.random.Generator, outside: int) -> Choices:
    """Each choice with a weighted sample of its rivals."""
    width, graph, catalogue = 1 + _TOP + _LOWER + outside, ranker.graph("signals"), len(ranker.catalogue)
    signals, offsets = np.zeros((most, width, len(SIGNALS)), np.float32), np.full((most, width), -np.inf, np.float32)
    count = 0
    for case in cases:
        extra = np.concatenate([case.chosen, rng.integers(catalogue, size=outside)])
        found = graph(case.person.inputs(case.query) | {"search_term": extra})
        items, listed = found["items"], len(found["items"]) - len(extra)
        others = np.arange(len(items) - outside, len(items))
        others = others[found["eligible"][others] & (items[others, None] != items[:listed]).all(axis=1)]
        rival = (items[:, None] != case.chosen).all(axis=1)
        for row in range(listed, listed + len(case.chosen)):
            if not found["eligible"][row] or (outside == _OUTSIDE and items[row] not in items[:listed]):
                continue
            lower = rng.permutation(np.arange(_TOP, listed))[:_LOWER]
            rows = np.concatenate([[row], np.arange(min(_TOP, listed)), lower, others])
            stands_for = np.repeat(
                [1, (listed - _TOP) / max(len(lower), 1), catalogue / outside],
                [len(rows) - len(lower) - len(others), len(lower), len(others)],
            )
            signals[count] = found["signals"][row]
            signals[count, : len(rows)] = found["signals"][rows]
            offsets[count, : len(rows)] = np.where(rival[rows], np.log(stands_for), -np.inf)
            offsets[count, 0] = 0
            count += 1
    return Choices(signals[:count], offsets[:count])


def _ndcg(ranker: Ranker, cases: Iterable[Case]) -> float:
    gains = []
    for case in cases:
        query = replace(case.query, k=9 + len(case.chosen))
        items = ranker.graph("rank")(case.person.inputs(query))["item"]
        for chosen in case.chosen:
            # Another right answer to the same request does not count against this one.
            places = np.flatnonzero(items[(items == chosen) | ~np.isin(items, case.chosen)][:10] == chosen)
            gains.append(1 / np.log2(places[0] + 2) if len(places) else 0)
    return round(float(np.mean(gains)), 4)
