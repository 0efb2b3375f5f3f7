"""The rough score, which picks the shortlist: a weighted sum of the signals that are cheap to have for every item.

Most of it is the same in every query, and is summed once for each history. A query adds the factors and the interest.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from pocketrec_server.learning.blend.fold_in import ITEM_TABLE, OWN_FACTS, OWN_TABLE, factor_levels
from pocketrec_server.learning.blend.reach import SPREAD
from pocketrec_server.learning.blend.scoring import Scoring
from pocketrec_server.learning.blend.signals import SIGNALS
from pocketrec_server.learning.blend.votes import KINDS
from pocketrec_server.learning.export.areas import by_area
from pocketrec_server.learning.export.arrays import item_count, read_rows
from pocketrec_server.learning.export.builder import Builder
from pocketrec_server.learning.export.scorer import Rough
from pocketrec_server.learning.export.value import Operand, Value
from pocketrec_shared.ranking.query import CRITERIA

#: The query has 7 bits around this zero, since a product of two 8-bit numbers can saturate on x86.
_QUERY_ZERO = 64
#: The factors of at most so many items are multiplied. The full score has those of every item.
_MOST_FACTORS = 8000
#: `content` is taken from so many of the person's main terms, and so many of the items that each describes best.
_TERMS, _DESCRIBED = 16, 256
_STEADY = ("steady_leading", "steady_rest")

Weights = Mapping[str, float]


def with_factors(g: Builder) -> Value:
    """[items]: those whose factors count here. The others have none, or small ones that would move them little."""
    largest = g["factor_scale"].top_above(_MOST_FACTORS, 0)
    return g.full(item_count(g), False, bool).put(largest, g.full(largest.size(), True, bool))


def load(g: Builder, weights: Weights) -> dict[str, Value]:
    """The items `with_factors` have the first places, and only those are read."""
    counts = with_factors(g).real()
    leading = counts.sum(keep=True).whole().at_least(1)
    items = g["area_item"].span(0, leading)
    levels = factor_levels(g, items).to(np.int8).transposed()  # Only a benchmark's unrounded factors need the cast.
    zeros = g.full(g.concat([[1], levels.size()]), _QUERY_ZERO, np.uint8)
    of_item = g["item_table"].span(0, len(ITEM_TABLE), axis=1)
    taste, price = (by_area(g, of_item.dot(_of(ITEM_TABLE, weights, criterion))) for criterion in ("taste", "price"))
    return {
        "rough_levels": levels,
        "rough_scale": (g["item_scale"] * counts).pick(items),
        "rough_offset": zeros.op("MatMulInteger", levels, dtype=np.int32),
        "rough_sizes": g.concat([leading, g["area_item"].size() - leading]),
        "rough_common": taste + price,
        "rough_price": price,
    }


def fold_in(g: Builder, weights: Weights) -> dict[str, Value]:
    return dict(zip(_STEADY, _apart(g, _steady(g, weights, None)), strict=True))


def rough_score(scoring: Scoring, weights: Weights) -> Rough:
    g = scoring.g
    query = [[weights["factors"], weights["context_factors"]]] @ scoring.queries
    unit = (query.op("Abs").reduce("Max") / (_QUERY_ZERO - 1)).at_least(1e-3)
    levels = query.op("QuantizeLinear", unit, np.array(_QUERY_ZERO, np.uint8), dtype=np.uint8)
    sums = levels.op("MatMulInteger", g["rough_levels"], dtype=np.int32) - g["rough_offset"]
    products = sums.op("DequantizeLinear", unit * scoring.tilt("taste"), dtype=np.float32)
    factors, tilted = products.reshape(-1) * g["rough_scale"], (g["tilt"] - 1).reduce("L1").to(bool)

    def plus_factors(leading: Value, rest: Value) -> Value:
        return g.concat([leading + factors, rest])

    def usual() -> Value:
        return plus_factors(*map(g.__getitem__, _STEADY))

    def anew() -> Value:
        interest = scoring.interest(g["area_item"].whole()) * (scoring.tilt("similar") * weights["interest"])
        return g.when(tilted, lambda: plus_factors(*_apart(g, _steady(g, weights, g["tilt"]))), usual) + interest

    scores = g.when(tilted | scoring.interested, anew, usual)
    return Rough(scores, scoring.tilt("near") * scoring.located * (weights["closeness"] / -2))


def _apart(g: Builder, scores: Value) -> list[Value]:
    """Those of the places whose factors are read, and those of the others."""
    return g.node("Split", [scores, g["rough_sizes"]], [scores.dtype] * 2)


def _of(names: Sequence[str], weights: Weights, criterion: str) -> list[float]:
    own = {signal.name for signal in SIGNALS if signal.criterion == criterion}
    return [weights[name] if name in own else 0.0 for name in names]


def _steady(g: Builder, weights: Weights, tilt: Value | None) -> Value:
    """What the catalogue and the history alone give each item."""

    def tilted(amounts: Operand, criterion: str) -> Value:
        return g.constant(amounts) if tilt is None else tilt[CRITERIA.index(criterion)] * amounts

    def weighted(names: Sequence[str], criterion: str, table: str) -> Value:
        return tilted(_of(names, weights, criterion), criterion) @ g[table]

    strengths, terms = g["liked_topics"].top(_TERMS)
    described, fit = read_rows(g, "posting", terms, _DESCRIBED)
    content = fit * (strengths * tilted([weights["content"]], "similar")).new_axis()
    sparse = [
        (g["cell_item"], weighted(SPREAD, "similar", "spread")),
        (described.reshape(-1), content.reshape(-1)),
        (g["vote_item"], weighted(KINDS, "people", "vote_table").span(1)),
        (g["own_item"].to(np.int32), weighted(OWN_TABLE + OWN_FACTS, "habit", "own_table")),
    ]
    items, amounts = (g.concat(side) for side in zip(*sparse, strict=True))
    common, price = g["rough_common"], g["rough_price"]
    if tilt is not None:
        common = tilted(common - price, "taste") + tilted(price, "price")
    return common.put(g["item_place"].pick(items), amounts, add=True)
