"""Reads the signals of held-out choices, and of a sample of their rivals, out of the model's own graph."""

from collections.abc import Iterable

import numpy as np

from pocketrec_server.learning.blend.fitting import Choices
from pocketrec_server.learning.blend.holdout import Case
from pocketrec_server.learning.blend.rough import rough_score
from pocketrec_server.learning.blend.scorer import Blend
from pocketrec_server.learning.blend.scoring import Scoring
from pocketrec_server.learning.blend.signals import SIGNALS
from pocketrec_server.learning.export.builder import Builder
from pocketrec_server.learning.export.limits import Asked
from pocketrec_server.learning.export.lists import shortlist
from pocketrec_server.learning.export.value import Value
from pocketrec_server.learning.progress import Progress
from pocketrec_shared.ranking.ranker import Ranker

#: A choice's rivals are the top of the shortlist, a sample of the rest of it, and a sample of all other items.
_TOP, _LOWER = 24, 20
_REPORTS = 10


def signals_graph(g: Builder, blend: Blend) -> dict[str, Value]:
    """The shortlist followed by `more_items`, and their signals."""
    asked = Asked(g)
    scoring = Scoring(asked, blend.weights.without)
    items = g.concat([shortlist(asked, rough_score(scoring, blend.rough)), g["more_items"]])
    return {"items": items, "eligible": asked.eligible()[items], "signals": scoring.signals(items)}


def observe(
    ranker: Ranker,
    cases: Iterable[Case],
    most: int,
    shortlisted: bool,
    rng: np.random.Generator,
    progress: Progress,
) -> Choices:
    """With `shortlisted`, only the choices that made the shortlist: those are all that the full score can move."""
    outside, graph, catalogue = 3 if shortlisted else 24, ranker.graph("trial"), len(ranker.catalogue)
    signals = np.zeros((most, 1 + _TOP + _LOWER + outside, len(SIGNALS)), np.float32)
    offsets = np.zeros(signals.shape[:2], np.float32)
    kept = met = reports = 0
    for case in cases:
        if met * _REPORTS >= reports * most:
            progress("reading the signals of held-out choices", met / most)
            reports += 1
        met += len(case.chosen)
        more = np.concatenate([case.chosen, rng.integers(catalogue, size=outside)])
        found = graph(case.person.inputs(case.query) | {"more_items": more})
        items, listed = found["items"], len(found["items"]) - len(more)
        same = more[:, None] == items
        on_list, eligible = same[:, :listed].any(axis=1), found["eligible"][listed:]
        chosen = np.flatnonzero((eligible & on_list if shortlisted else eligible)[:-outside])
        if not len(chosen):
            continue
        top, rest = min(_TOP, listed), max(listed - _TOP, 0)
        lower = _TOP + rng.random((len(chosen), rest)).argsort(axis=1)[:, :_LOWER]
        # Places that no rival fills repeat the choice, and keep an offset that rules them out.
        rows = np.repeat(listed + chosen[:, None], offsets.shape[1], axis=1)
        rows[:, 1 : 1 + top], rows[:, 1 + top : 1 + top + lower.shape[1]] = np.arange(top), lower
        rows[:, -outside:] = np.arange(len(items) - outside, len(items))
        stands_for = np.repeat([1, max(rest / _LOWER, 1), catalogue / outside], [top, listed - top, len(more)])
        # Another right answer to the same request is no rival.
        rival = ~same[:-outside].any(axis=0)
        rival[listed:] &= eligible & ~on_list
        place = slice(kept, kept := kept + len(chosen))
        signals[place] = found["signals"][np.where(rival[rows], rows, rows[:, :1])]
        offsets[place, 1:] = np.where(rival, np.log(stands_for), -np.inf)[rows[:, 1:]]
    return Choices(signals[:kept], offsets[:kept])
