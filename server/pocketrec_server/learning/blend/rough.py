"""The rough score, which picks the shortlist: a weighted sum of the signals that are cheap to have for every item.

Most of it is the same in every query, and is summed once for each history. A query adds the factors and the interest.
"""

import math
from collections.abc import Mapping

import numpy as np

from pocketrec_server.learning.blend.fold_in import (
    ITEM_TABLE,
    OWN_TABLE,
    PLACELESS_KM,
    content_signal,
)
from pocketrec_server.learning.blend.reach import SPREAD, SPREAD_SIGNS
from pocketrec_server.learning.blend.scoring import Scoring
from pocketrec_server.learning.blend.signals import SIGNALS
from pocketrec_server.learning.blend.votes import KINDS
from pocketrec_server.learning.export.areas import by_area
from pocketrec_server.learning.export.arrays import filled_rows, read_rows
from pocketrec_server.learning.export.builder import Builder
from pocketrec_server.learning.export.distance import NOWHERE_KM
from pocketrec_server.learning.export.scorer import Rough
from pocketrec_server.learning.export.value import Value
from pocketrec_shared.ranking.query import CRITERIA

#: The query has 7 bits around this zero, since a product of two 8-bit numbers can saturate on x86.
_QUERY_ZERO = 64
#: `content` is taken from so many of the person's main terms, and so many of the items that each describes best.
_TERMS, _DESCRIBED = 24, 256

Weights = Mapping[str, float]


def load(g: Builder, weights: Weights) -> dict[str, Value]:
    """Most items of a large catalogue have no factors. The others are gathered behind a first row of scale 0."""
    has_factors = g["factor_scale"] > 0
    rows = g.concat([[0], has_factors.nonzero()])
    levels = g["factor_level"][rows].to(np.int8).transposed()  # Only a benchmark's unrounded factors need the cast.
    scale = g.concat([[0], g["factor_scale"][has_factors]])
    zeros = g.full(g.concat([[1], levels.size()]), _QUERY_ZERO, np.uint8)
    # This takes a thing with no position from nowhere to PLACELESS_KM.
    brought_near = g["item_lat"].is_nan().where(math.log(PLACELESS_KM**2 / (3 * NOWHERE_KM**2)), 0)
    common = [g["item_table"].dot(_of(ITEM_TABLE, weights, criterion)) for criterion in ("taste", "price")]
    return {
        "rough_levels": levels,
        "rough_scale": scale,
        "rough_offset": zeros.op("MatMulInteger", levels, dtype=np.int32),
        "rough_row": by_area(g, filled_rows(g, has_factors)),
        "rough_common": g.stack([by_area(g, scores) for scores in common]),
        "rough_placeless": by_area(g, brought_near).new_axis(0),
    }


def fold_in(g: Builder, weights: Weights) -> dict[str, Value]:
    return {"rough_steady": _steady(g, weights, g.constant([1.0] * len(CRITERIA)))}


def rough_score(scoring: Scoring, weights: Weights) -> Rough:
    g, tilt = scoring.g, scoring.tilt
    query = (tilt["taste"] * [[weights["factors"], weights["context_factors"]]]) @ scoring.queries
    unit = (query.op("Abs").reduce("Max") / (_QUERY_ZERO - 1)).at_least(1e-3)
    levels = query.op("QuantizeLinear", unit, np.array(_QUERY_ZERO, np.uint8), dtype=np.uint8)
    products = (levels.op("MatMulInteger", g["rough_levels"], dtype=np.int32) - g["rough_offset"]).real()
    factors = (products * g["rough_scale"] * unit).reshape(-1).pick(g["rough_row"])
    varying = g.when(
        g["tilt"].equals(1).real().sum() < len(CRITERIA),
        lambda: factors + _steady(g, weights, g["tilt"]),
        lambda: factors + g["rough_steady"],
    )
    slope = tilt["near"] * scoring.located * (weights["closeness"] / -2)

    def placed(scores: Value) -> Value:
        return slope.new_axis().op("Gemm", g["rough_placeless"], scores)

    scores = g.when(
        scoring.interested,
        lambda: placed(varying + by_area(g, scoring.interest) * (tilt["similar"] * weights["interest"])),
        lambda: placed(varying),
    )
    return Rough(scores.reshape(-1), slope)


def _of(names: tuple[str, ...], weights: Weights, criterion: str) -> list[float]:
    own = {signal.name for signal in SIGNALS if signal.criterion == criterion}
    return [weights[name] if name in own else 0.0 for name in names]


def _steady(g: Builder, weights: Weights, factors: Value) -> Value:
    """What the catalogue and the history alone give each item, with each criterion times its factor."""
    tilt = dict(zip(CRITERIA, factors.split(*[1] * len(CRITERIA)), strict=True))
    common = g.concat([tilt["taste"], tilt["price"]]).new_axis(0) @ g["rough_common"]
    of_spread = tilt["similar"] * (_of(SPREAD, weights, "similar") * SPREAD_SIGNS.T)
    strengths, terms = g["liked_topics"].top(_TERMS)
    described, fit = read_rows(g, "posting", terms, _DESCRIBED)
    sparse = [
        (g["cell_item"], of_spread @ g["spread"]),
        (described, fit * (content_signal(strengths) * (tilt["similar"] * weights["content"])).new_axis()),
        (g["vote_item"], g["vote_table"].span(1).dot(_of(KINDS, weights, "people")) * tilt["people"]),
        (g["own_item"].to(np.int32), g["own_table"].dot(_of(OWN_TABLE, weights, "habit")) * tilt["habit"]),
    ]
    items, amounts = (g.concat([value.reshape(-1) for value in side]) for side in zip(*sparse, strict=True))
    return common.reshape(-1).put(g["item_place"].pick(items), amounts, add=True)
