"""Chooses the default model's settings and weights on held-out choices, with the signals read from its own graphs."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from pocketrec_server.learning.blend.factors import FactorSettings, fit_taste
from pocketrec_server.learning.blend.fitting import Choices, fit_network, fit_rough
from pocketrec_server.learning.blend.holdout import Holdout
from pocketrec_server.learning.blend.observing import ndcg, observe, signals_graph
from pocketrec_server.learning.blend.scorer import Blend, Weights
from pocketrec_server.learning.crowd import Crowd
from pocketrec_server.learning.dataset import MISSING, Array, Dataset
from pocketrec_server.learning.export.catalogue import build_catalogue
from pocketrec_server.learning.export.release import Release, Repeats
from pocketrec_server.learning.progress import Progress, within
from pocketrec_shared.ranking.ranker import Ranker
from pocketrec_shared.release.part import Part

#: With fewer held-out choices than this, the prior weights stay.
_ENOUGH = 30
#: A figure from fewer choices than this would be noise.
_ENOUGH_TO_CHECK = 20
_MOST_CHOICES = 20_000
#: The rough score is fitted to a tenth of the choices, or to this many.
_ROUGH_CHOICES = 1000
_CHECKED_CHOICES = 1000
_SCORES_AT_ONCE = 4_000_000
_FACTOR_GRID = tuple(FactorSettings(*pair) for pair in ((1, 20), (3, 40), (6, 15), (8, 60), (20, 60), (40, 150)))


def learn_weights(
    dataset: Dataset, catalogue: Part, repeats: Repeats, seed: int, progress: Progress, without: Collection[str] = ()
) -> tuple[Weights, dict[str, float | None]]:
    """The weights, and their NDCG@10 on held-out choices that they were not fitted to.

    `without` names criteria that the model must do without, which shows what each is worth.
    """
    holdout, weights = Holdout(dataset, repeats.allowed, seed), Weights(without=frozenset(without))
    if len(holdout.choices) < _ENOUGH:
        return weights, {"ndcg@10": None, "held_out_choices": 0}
    asked = holdout.choices[: _CHECKED_CHOICES + _MOST_CHOICES]
    checked, choices = np.split(asked, [min(_CHECKED_CHOICES, len(asked) // 10)])
    crowd, rng = Crowd(holdout.rest), np.random.default_rng(seed)
    if len(holdout.rest.tags) < len(dataset.tags):
        catalogue = build_catalogue(holdout.rest, None)
    progress("choosing the factors' settings", 0.0)
    weights = replace(weights, factors=_factor_settings(crowd, dataset, choices, seed))
    progress("fitting on all but the held-out choices", 0.1)
    blend = Blend.fit(crowd, weights, seed, dataset.events.user[asked])

    def trial(scorer: Blend) -> tuple[Release, Ranker]:
        """A release whose one graph gives the signals."""
        release = Release(crowd, catalogue, scorer, repeats, graphs={"trial": lambda g: signals_graph(g, scorer)})
        return release, Ranker(release.model, catalogue, varied_shapes=True)

    def observed(rows: Array, shortlisted: bool, start: float, end: float) -> Choices:
        cases = holdout.cases(release, ranker, rows, varied=True)
        return observe(ranker, cases, len(rows), shortlisted, rng, within(progress, start, end))

    release, ranker = trial(blend)
    for_rough = choices[: max(_ROUGH_CHOICES, len(choices) // 10)]
    weights = replace(weights, rough=fit_rough(observed(for_rough, False, 0.15, 0.2)))
    release, ranker = trial(replace(blend, weights=weights))
    seen = observed(choices, True, 0.2, 0.8)
    progress("learning the criteria's weights", 0.8)
    weights = replace(weights, network=fit_network(seen, seed))
    quality = None
    if len(checked) >= _ENOUGH_TO_CHECK:
        progress("checking them", 0.95)
        quality = ndcg(ranker, holdout.cases(release, ranker, checked, varied=False), weights.network)
    return weights, {"ndcg@10": quality, "held_out_choices": len(holdout.choices)}


def _factor_settings(crowd: Crowd, dataset: Dataset, choices: Array, seed: int) -> FactorSettings:
    """The settings whose factors alone rank best the held-out items that are new to a person."""
    events = dataset.events.take(choices)
    events = events.take(events.user != MISSING)
    common = np.flatnonzero(np.bincount(crowd.common_affinity.indices, minlength=crowd.shape[1]))
    events = events.take(np.isin(events.item, common))
    if len(events):
        events = events.take(np.flatnonzero(crowd.liking[events.user, events.item] == 0)[:6000])
    if len(events) < 10 * _ENOUGH:
        return FactorSettings()
    chosen, known = np.searchsorted(common, events.item), crowd.liking[events.user][:, common]
    at_once = _SCORES_AT_ONCE // len(common) + 1

    def quality(settings: FactorSettings) -> float:
        users, items = fit_taste(crowd, settings, seed)
        gain, items = 0.0, items[common]
        for start in range(0, len(events), at_once):
            block = slice(start, start + at_once)
            scores = users[events.user[block]] @ items.T
            scores[known[block].nonzero()] = -np.inf
            ranks = (scores >= np.take_along_axis(scores, chosen[block, None], 1)).sum(axis=1)
            gain += (1 / np.log2(ranks + 1)).sum()
        return gain

    return max(_FACTOR_GRID, key=quality)
