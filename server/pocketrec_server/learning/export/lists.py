"""The graphs that give lists. An output named `line_...` has a row for each line of the page."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from pocketrec_server.learning.export.arrays import item_count
from pocketrec_server.learning.export.builder import Builder
from pocketrec_server.learning.export.limits import BARRED, Asked
from pocketrec_server.learning.export.scorer import Rough, Scored, Scorer, in_batches
from pocketrec_server.learning.export.skyline import even_spread, sort_filter_skyline, undominated
from pocketrec_server.learning.export.value import Value
from pocketrec_shared.ranking.query import AXES, CRITERIA, MATCH, SCANNED_AT_ONCE, SKYLINE

#: How many items the rough score hands to the full one, and how far down a list their order is taken as final.
SHORTLIST = 144
HEAD = 60
#: In a search, halving the relevance costs as much as being some thousand times as far away.
RELEVANCE_WEIGHT = 12.0
_BEST = {
    "match": "best match",
    "taste": "most to your taste",
    "similar": "most like your choices",
    "people": "pick of people like you",
    "habit": "your usual",
    "near": "closest",
    "fit": "best fit for this device",
    "price": "cheapest",
}
LABELS = (*(_BEST[axis] for axis in AXES), "friends' pick", "a balance")
_TO_SKYLINE = np.array(
    [[(name in MATCH if axis == "match" else name == axis) for axis in SKYLINE] for name in CRITERIA]
)
_LOWEST = -3e38


@dataclass(frozen=True)
class _Pool:
    """Eligible items and their scores."""

    asked: Asked
    items: Value
    scored: Scored
    #: Whether a line that nothing sets apart needs a reason all the same.
    always_a_reason: bool = True

    @property
    def criteria(self) -> Value:
        return self.scored.parts @ _TO_SKYLINE

    @property
    def score(self) -> Value:
        # In double precision a small lead in one criterion is not lost in the sum, so a dominator sorts first.
        return self.criteria.to(np.float64).sum(1)

    def order(self, count: Value | int) -> Value:
        return self.score.top(count)[1]

    def adding(self, criterion: str, amounts: Value) -> _Pool:
        parts = self.scored.parts + amounts.new_axis() * np.equal(CRITERIA, criterion)
        return replace(self, scored=replace(self.scored, parts=parts))

    def points(self, rows: Value) -> Value:
        """The skyline's coordinates. With the fourth, an item of unknown distance dominates none of known distance."""
        placed = self.asked.placed(self.items.pick(rows))
        return self.asked.g.concat([self.criteria[rows].transposed(), placed.real().new_axis(0)])

    def lines(self, rows: Value, skyline: Value, **more: Value) -> dict[str, Value]:
        asked, g, items = self.asked, self.asked.g, self.items.pick(rows)
        columns = {
            "item": items,
            "score": self.score.pick(rows),
            "criteria": self.criteria[rows],
            "parts": self.scored.parts[rows],
            "skyline": skyline,
            "distance_km": asked.km(items),
            "category": asked.of_kind(g["kind_category"], items),
            "price": asked.of_kind(g["kind_price"], items),
            "hours": asked.hours(items),
            **self.scored.explain(rows, self.always_a_reason),
            **more,
        }
        return {f"line_{name}": column for name, column in columns.items()}

    def page(self, order: Value, marks: Value) -> dict[str, Value]:
        start = self.asked.g["page_start"]
        return self.lines(order.span(start), marks.span(start))

    def long_page(self, order: Value) -> dict[str, Value]:
        g = self.asked.g
        return self.page(order, sort_filter_skyline(g, self.points(order), -g.arange(order.size()).real()))


def shortlist(asked: Asked, rough: Rough) -> Value:
    """The eligible items of the highest rough score."""
    scores, slope, floor = asked.barring(rough.scores), rough.slope, BARRED / 2
    places = scores.top_above(SHORTLIST, floor) if slope is None else asked.areas.top(scores, slope, SHORTLIST, floor)
    return asked.g["area_item"].pick(places).whole()


def rank(g: Builder, scorer: Scorer) -> dict[str, Value]:
    """A page within the head of the list. Whatever dominates a line sorts above it, so the lines so far settle it."""
    asked = Asked(g)
    rough, score = scorer.scoring(asked)
    items = shortlist(asked, rough)
    pool = _Pool(asked, items, score(items))
    order = pool.order(g["page_end"])
    return pool.page(order, undominated(pool.points(order)))


def _whole_list(
    g: Builder, scorer: Scorer, narrow: Callable[[Value], Value] = lambda rest: rest
) -> tuple[_Pool, Value]:
    """Every eligible item in order, under the very head that `rank` gives. `narrow` drops some of the rest."""
    asked = Asked(g)
    rough, score = scorer.scoring(asked)
    first = shortlist(asked, rough)
    items = g.concat([first, narrow(asked.eligible().put(first, g.full(first.size(), False, bool)).nonzero())])
    pool = _Pool(asked, items, in_batches(score, items))
    head_scores, head = pool.score.span(0, first.size()).top(HEAD)
    order = pool.score.put(head, g.full(head.size(), np.inf, np.float64)).top(item_count(g))[1]
    order = g.concat([head, order.span(head.size())])
    # The rare item that the rough score missed, and that would have made the head, is held just below it.
    ceiling = g.concat([head_scores, [np.inf]]).reduce("Min")
    excess = (pool.score - ceiling).real().relu().put(head, g.full(head.size(), 0))
    held = (excess > 0).where(excess + 1e-3, 0)
    pool = pool.adding("taste", -held)
    return pool, order[pool.score[order].top(item_count(g))[1]]


def rank_all(g: Builder, scorer: Scorer) -> dict[str, Value]:
    pool, order = _whole_list(g, scorer)
    return pool.long_page(order.span(0, g["page_end"]))


def why_not(g: Builder, scorer: Scorer) -> dict[str, Value]:
    """The limits that `item` fails, its rank, the lines of the page above it, and the criterion that each leads by.

    In a large catalogue a rank below the head is not worth scoring everything for, and is 0.
    """
    small = item_count(g) <= SCANNED_AT_ONCE
    pool, order = _whole_list(g, scorer, lambda rest: rest[small | rest.equals(g["item"])])
    place = g.concat([pool.items[order], g["item"].reshape(1)]).equals(g["item"]).real().argmax(keep=True)
    rivals, itself = order.span(0, place.at_most(g["page_end"])), order.span(place, place + 1)
    leads = pool.scored.parts[rivals] - pool.scored.parts[itself].sum(0)
    return {
        "fails": pool.asked.failures().take(g["item"], 1),
        "rank": (small | (place < HEAD)).where(place + 1, 0),
        "rivals": pool.items[rivals],
        "leads": g.concat([leads, np.zeros((1, len(CRITERIA)))]).argmax(1).span(0, -1),
    }


def rank_related(g: Builder, scorer: Scorer) -> dict[str, Value]:
    """The eligible items of some `relevance`, mostly by that: the person and the moment settle close calls."""
    asked = Asked(g)
    items = ((g["relevance"] > 0) & asked.eligible()).nonzero()
    pool = _Pool(asked, items, in_batches(scorer.scoring(asked)[1], items), always_a_reason=False)
    pool = pool.adding("similar", g["relevance"][items].log() * RELEVANCE_WEIGHT)
    lines = pool.long_page(pool.order(g["page_end"]))
    relation = (g["relation"] + len(scorer.phrases)).op("Expand", g.concat([lines["line_item"].size(), [1]]))
    reasons = g.concat([relation, lines["line_reasons"].span(0, 2, axis=1)], 1)
    return lines | {"line_relevance": g["relevance"][lines["line_item"]], "line_reasons": reasons}


def tradeoffs(g: Builder, scorer: Scorer) -> dict[str, Value]:
    """The skyline of all eligible items over `axes`. Near and price are the real ones, and unknown is worst."""
    asked = Asked(g)
    rough, score = scorer.scoring(asked)
    items = g.when(g["shortlist_only"], lambda: shortlist(asked, rough), lambda: asked.eligible().nonzero())
    pool = _Pool(asked, items, in_batches(score, items))
    values = {name: pool.scored.parts.take(at, 1) for at, name in enumerate(CRITERIA)}
    values |= {"match": pool.criteria.take(0, 1), "price": -asked.of_kind(g["kind_price"], items)}

    def coordinates(far: Value) -> Value:
        return g.stack([-far if axis == "near" else values[axis] for axis in AXES])[g["axes"]]

    # The squares are in the same order as the distances, and for one address they are equal to the last bit.
    points = coordinates(asked.placed(items).where(asked.squared_km(items), np.nan))
    points = points.is_nan().where(_LOWEST, points)
    # Squashed, so that no one axis settles the order, and the first points dominate many.
    members = sort_filter_skyline(g, points, points.op("Atan").sum(0)).nonzero()
    members = members[pool.score[members].top(members.size())[1]]
    front = points.take(members, 1)

    def spread() -> Value:
        return -(-even_spread(g, front, g["page_end"]).span(g["page_start"])).top(members.size())[0]

    picked = g.when(members.size() > 0, spread, lambda: members)
    rows = members[picked]
    labels = _labels(g, points, points.take(rows, 1), pool.scored.trusted(rows))
    shown = coordinates(asked.km(items)).take(rows, 1).transposed()
    lines = pool.lines(rows, rows >= 0, criteria=shown, labels=labels)
    return lines | {"skyline_size": members.size()}


def _labels(g: Builder, points: Value, shown: Value, trusted: Value) -> Value:
    """[lines, axes + 1] indices into `LABELS`, or -1. An axis on which all items are equal has no best."""
    edge = g.full(g.concat([points.size(), [1]]), _LOWEST)
    highest, lowest = (g.concat([side, edge], 1).reduce("Max", 1, keep=True) for side in (points, -points))
    best = ((shown >= highest) & (highest > -lowest)).transposed()
    friends = g["axes"].equals(AXES.index("people")) & trusted.new_axis()
    codes = best.where(friends.where(LABELS.index("friends' pick"), g["axes"]), -1)
    balance = best.real().sum(1, keep=True).equals(0).whole() * len(LABELS) - 1
    return g.concat([codes, balance], 1)
