"""Reads the signals of held-out choices, and of a sample of their rivals, out of the model's own graph."""

from collections.abc import Iterable

import numpy as np

from pocketrec_server.learning.blend.fitting import Choices
from pocketrec_server.learning.blend.holdout import Case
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
    scoring, penalty = Scoring(asked, blend.weights.without), asked.penalty()
    items = g.concat([shortlist(scoring.rough(blend.rough), penalty), g["more_items"]])
    return {"items": items, "eligible": penalty[items].equals(0), "signals": scoring.signals(items).values}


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
    offsets = np.full(signals.shape[:2], -np.inf, np.float32)
    kept = met = 0
    for case in cases:
        more = np.concatenate([case.chosen, rng.integers(catalogue, size=outside)])
        found = graph(case.person.inputs(case.query) | {"more_items": more})
        items, listed = found["items"], len(found["items"]) - len(more)
        on_list = (more[:, None] == items[:listed]).any(axis=1)
        top, others = np.arange(min(_TOP, listed)), np.arange(len(items) - outside, len(items))
        others = others[found["eligible"][others] & ~on_list[-outside:]]
        # Another right answer to the same request is no rival.
        rival = (items[:, None] != case.chosen).all(axis=1)
        for at in range(len(case.chosen)):
            if met % (most // _REPORTS + 1) == 0:
                progress("reading the signals of held-out choices", met / most)
            met += 1
            if not found["eligible"][listed + at] or (shortlisted and not on_list[at]):
                continue
            lower = rng.permutation(np.arange(_TOP, listed))[:_LOWER]
            groups = (np.array([listed + at]), top, lower, others)
            rows = np.concatenate(groups)
            stands_for = np.repeat(
                [1, 1, (listed - _TOP) / max(len(lower), 1), catalogue / outside], list(map(len, groups))
            )
            signals[kept, : len(rows)], signals[kept, len(rows) :] = found["signals"][rows], found["signals"][rows[0]]
            offsets[kept, : len(rows)] = np.where(rival[rows], np.log(stands_for), -np.inf)
            offsets[kept, 0] = 0
            kept += 1
    return Choices(signals[:kept], offsets[:kept])
