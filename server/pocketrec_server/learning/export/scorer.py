"""What the list graphs need from a model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from pocketrec_server.learning.export.areas import by_area
from pocketrec_server.learning.export.arrays import item_count
from pocketrec_server.learning.export.builder import Builder
from pocketrec_server.learning.export.extension import Export
from pocketrec_server.learning.export.history import Own
from pocketrec_server.learning.export.limits import Asked
from pocketrec_server.learning.export.value import END, Value
from pocketrec_shared.ranking.query import CRITERIA
from pocketrec_shared.runtime import Array

_BATCH = 512


@dataclass(frozen=True)
class Rough:
    """What picks the shortlist: `scores + slope * log(distance^2)`."""

    #: In the order of `by_area`.
    scores: Value
    #: Below 0 where distance counts, and otherwise 0.
    slope: Value | None = None


@dataclass(frozen=True)
class Scored:
    #: [items, criteria], tilted.
    parts: Value
    #: For some rows of `parts`: `reasons`, which holds [rows, any] indices into the scorer's phrases or -1, and
    #: whatever fills the phrases' blanks. The flag asks for a reason even where nothing sets an item apart.
    explain: Callable[[Value, bool], dict[str, Value]]
    #: For some rows: whether somebody whom the person trusts has chosen the item.
    trusted: Callable[[Value], Value]


def in_batches(score: Callable[[Value], Scored], items: Value) -> Scored:
    """`score(items)` in memory that does not grow with their signals. Reasons compare with an even sample of them."""
    g, count = items.graph, items.size()
    batches = count / _BATCH + 1
    filled = items.op("Pad", g.concat([[0], batches - count % batches]))
    parts = g.each_row(filled.op("Reshape", g.concat([batches, [-1]])), lambda batch: score(batch).parts)

    def again(rows: Value) -> Scored:
        return score(g.concat([items[rows], items.op("Slice", [0], [END], [0], batches)]))

    return Scored(
        parts.reshape(-1, len(CRITERIA)).span(0, count),
        lambda rows, always: again(rows).explain(g.arange(rows.size()), always),
        lambda rows: again(rows).trusted(g.arange(rows.size())),
    )


class Scorer(Protocol):
    """A fitted model. `load` runs once for a catalogue and `fold_in` once for a history; later graphs read both."""

    @property
    def arrays(self) -> Mapping[str, Array]: ...

    @property
    def phrases(self) -> Sequence[str]: ...

    @property
    def context_weights(self) -> Mapping[str, float]:
        """How much it matters to a habit that each context name agrees. The empty name stands for all others."""

    def person(self, user: int | None) -> Mapping[str, Array]: ...

    def leading(self, g: Builder) -> Value:
        """[items]: the mask of those that are to come first in the order of `by_area`."""

    def load(self, g: Builder) -> dict[str, Value]: ...

    def fold_in(self, g: Builder, own: Own) -> dict[str, Value]: ...

    def scoring(self, asked: Asked) -> tuple[Rough, Callable[[Value], Scored]]:
        """A rough score for every item, and what scores some of them in full."""


_PLAIN_PHRASES = {
    "taste": "suits your taste",
    "similar": "like what you have chosen",
    "people": "chosen by people like you",
    "habit": "you have chosen it before",
}


class PlainScorer:
    """A method that gives each item one score, which counts as one criterion."""

    def __init__(self, export: Export, criterion: str) -> None:
        self.arrays, self._export, self._criterion = export.arrays, export, criterion
        self.phrases = [_PLAIN_PHRASES[criterion]]
        self.context_weights = {"": 0.0}

    def person(self, user: int | None) -> Mapping[str, Array]:
        return self._export.person(user)

    def leading(self, g: Builder) -> Value:
        return g.full(item_count(g), False, bool)

    def load(self, g: Builder) -> dict[str, Value]:
        return {}

    def fold_in(self, g: Builder, own: Own) -> dict[str, Value]:
        return {}

    def scoring(self, asked: Asked) -> tuple[Rough, Callable[[Value], Scored]]:
        scores = self._export.formula(asked.g)

        def score(items: Value) -> Scored:
            own = scores[items]
            parts = own.new_axis() * (asked.g["tilt"] * np.equal(CRITERIA, self._criterion))
            return Scored(
                parts, lambda rows, _: {"reasons": ((own[rows] > 0).whole() - 1).new_axis()}, lambda rows: rows < 0
            )

        return Rough(by_area(asked.g, scores)), score
