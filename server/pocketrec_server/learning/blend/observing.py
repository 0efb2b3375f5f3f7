"""Reads the signals of held-out choices, and of a sample of their rivals, out of the model's own graph."""

from collections.abc import Iterable

import numpy as np

from pocketrec_server.learning.blend.columns import Columns
from pocketrec_server.learning.blend.fitting import Choices
from pocketrec_server.learning.blend.holdout import Case
from pocketrec_server.learning.blend.network import Network
from pocketrec_server.learning.blend.rough import rough_score
from pocketrec_server.learning.blend.scorer import Blend
from pocketrec_server.learning.blend.scoring import Scoring
from pocketrec_server.learning.blend.signals import NAMES, SIGNALS
from pocketrec_server.learning.export.builder import Builder
from pocketrec_server.learning.export.limits import Asked
from pocketrec_server.learning.export.lists import shortlist
from pocketrec_server.learning.export.value import Value
from pocketrec_server.learning.progress import Progress
from pocketrec_shared.ranking.query import CRITERIA
from pocketrec_shared.ranking.ranker import Ranker
from pocketrec_shared.runtime import Array, Graph

#: A choice's rivals are from stretches of the shortlist: so many from each, and so far apart.
_STRETCHES = ((16, 1), (8, 4), (8, 12))
#: Strays from the whole catalogue are rivals too. For the rough score, many of them stand for all other items.
_STRAYS, _MANY_STRAYS = 2, 24
#: The full score need only keep them off the top. If each stood for thousands, their noise would drown the shortlist.
_STRAY_WEIGHT = 200
_REPORTS = 10


def signals_graph(g: Builder, blend: Blend) -> dict[str, Value]:
    """The shortlist followed by `more_items`, and their signals."""
    asked = Asked(g)
    scoring = Scoring(asked, blend.weights.without)
    items = g.concat([shortlist(asked, rough_score(scoring, blend.rough)), g["more_items"]])
    signals = scoring.read(items).signals.ordered(NAMES).table
    return {"items": items, "eligible": asked.eligible()[items], "signals": signals}


def observe(
    ranker: Ranker,
    cases: Iterable[Case],
    most: int,
    shortlisted: bool,
    rng: np.random.Generator,
    progress: Progress,
) -> Choices:
    """With `shortlisted`, only the choices that made the shortlist: those are all that the full score can move."""
    graph, catalogue = ranker.graph("trial"), len(ranker.catalogue)
    strays, stray_weight = _MANY_STRAYS, catalogue / _MANY_STRAYS
    if shortlisted:
        strays, stray_weight = _STRAYS, min(_STRAY_WEIGHT, stray_weight)
    places, stands_for = _samples()
    offset = np.log([1, *stands_for, *[stray_weight] * strays])
    signals = np.zeros((most, len(offset), len(SIGNALS)), np.float32)
    offsets = np.zeros(signals.shape[:2], np.float32)
    others_chose: list[int] = []
    kept = met = reports = 0
    for case in cases:
        if met * _REPORTS >= reports * most:
            progress("reading the signals of held-out choices", met / most)
            reports += 1
        met += len(case.chosen)
        more = np.concatenate([case.chosen, rng.integers(catalogue, size=strays)])
        if shortlisted and others_chose:
            # Few random items would tempt anybody. What others chose elsewhere shows what distance must outweigh.
            more[-1] = others_chose[rng.integers(len(others_chose))]
        others_chose.append(case.chosen[0])
        found = graph(case.person.inputs(case.query) | {"more_items": more})
        items, listed = found["items"], len(found["items"]) - len(more)
        same = more[:, None] == items
        on_list, eligible = same[:, :listed].any(axis=1), found["eligible"][listed:]
        chosen = np.flatnonzero((eligible & on_list if shortlisted else eligible)[:-strays])
        if not len(chosen):
            continue
        place = slice(kept, kept := kept + len(chosen))
        rows = np.empty((len(chosen), len(offset)), np.intp)
        rows[:, 0], rows[:, -strays:] = listed + chosen, np.arange(len(items) - strays, len(items))
        rows[:, 1:-strays] = np.minimum(places[np.arange(place.start, kept) % len(places)], listed)
        # A right answer to the same request is no rival, and the first of them stands past the end of a short list.
        rival = ~same[:-strays].any(axis=0)
        rival[listed:] &= eligible & ~on_list
        counts = rival[rows]
        counts[:, 0] = True
        signals[place] = found["signals"][np.where(counts, rows, rows[:, :1])]
        offsets[place] = np.where(counts, offset, -np.inf)
    return Choices(signals[:kept], offsets[:kept])


def ndcg(ranker: Ranker, cases: Iterable[Case], network: Network) -> float:
    """NDCG@10 of the lists that a network makes of the trial's shortlists."""
    g = Builder({"signals": np.zeros((0, len(NAMES)), np.float32)})
    parts = network.parts(Columns(NAMES, g["signals"].transposed()), g.constant([1.0] * len(CRITERIA)))
    scoring, gains = Graph(g.finish({"score": parts.sum(1)})), []
    for case in cases:
        found = ranker.graph("trial")(case.person.inputs(case.query) | {"more_items": np.empty(0, np.int64)})
        items = found["items"][np.argsort(-scoring(found)["score"], kind="stable")]
        # Another right answer to the same request does not count against this one.
        same = case.chosen[:, None] == items
        wrong_above = np.cumsum(~same.any(axis=0))
        gains.append(same @ ((wrong_above < 10) / np.log2(wrong_above + 2)))
    return round(float(np.concatenate(gains).mean()), 4)


def _samples() -> tuple[Array, Array]:
    """[samples, rivals]: places on the shortlist, which choices take in turn. And how many places each stands for."""
    firsts = [0]
    for rivals, stride in _STRETCHES:
        firsts += [firsts[-1] + stride * step for step in range(1, rivals + 1)]
    strides = np.diff(firsts)
    return firsts[:-1] + np.arange(np.lcm.reduce(strides))[:, None] % strides, strides
