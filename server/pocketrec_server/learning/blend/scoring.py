"""The signals that depend on the query."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from pocketrec_server.learning.blend.columns import Columns
from pocketrec_server.learning.blend.fold_in import (
    HAUNT_SCALES,
    ITEM_FACTS,
    ITEM_TABLE,
    NO_LINK_NEED,
    OWN_FACTS,
    OWN_TABLE,
    factor_levels,
)
from pocketrec_server.learning.blend.reach import SPREAD
from pocketrec_server.learning.blend.recall import Recall
from pocketrec_server.learning.blend.signals import BAND_EDGES_KM, BANDS, SIGNALS
from pocketrec_server.learning.blend.votes import KINDS
from pocketrec_server.learning.export.areas import NEAREST_KM
from pocketrec_server.learning.export.arrays import read_table
from pocketrec_server.learning.export.distance import squared_km
from pocketrec_server.learning.export.limits import Asked
from pocketrec_server.learning.export.pairs import pair_rows, read_pairs
from pocketrec_server.learning.export.related import text_relevance
from pocketrec_server.learning.export.value import Value
from pocketrec_shared.ranking.query import CRITERIA

#: A person this close to a place is at it.
_AT_KM = 0.05
_FARTHEST_KM = BAND_EDGES_KM[-1]
#: Each signal of the place that the person is at: its table of pairs, and its scale.
_OF_HERE = {
    "follows_here": ("successor", 50),
    "partner_of_here": ("partner", 20),
    "neighbour_of_here": ("neighbour", 10),
}
_BY_NAME = {signal.name: signal for signal in SIGNALS}


@dataclass(frozen=True)
class Reading:
    """The signals of some items, and what a reason needs of the steps towards them. Each has a row for every item."""

    items: Value
    #: A few of the columns are facts for reasons, and no signals.
    signals: Columns
    #: Their neighbours, and how much the person likes each.
    neighbours: Value
    liking: Value
    #: Their terms, and what each adds to `content`.
    terms: Value
    term_pulls: Value
    #: Those of `Recall.shares`, with a column for every item.
    shares: Value


class Scoring:
    """What one query makes of a person's state. A signal is [1, items], so that one operator joins them all."""

    def __init__(self, asked: Asked, without: Collection[str]) -> None:
        g = self.g = asked.g
        self.asked, self._without = asked, without
        # A person who turns `near` off is ranked as if their position were unknown.
        located = g["has_position"] & (self.tilt("near") > (np.inf if "near" in without else 0))
        self.located = located.real()
        nearest = asked.areas.nearest()
        self._at_place = (asked.squared_km(nearest) < _AT_KM**2) & located
        #: The place that the person is at, or -1, in a vector of one.
        self.here = self._at_place.where(nearest, -1)
        self._elbow_room_here = g["item_elbow_room"].pick(nearest).real() * self.located / [[10]]
        self.queries = self._factor_queries()
        terms = g["interest_term"]
        self.interested = terms.size() > 0
        self._interest = g.when(
            self.interested, lambda: (text_relevance(g, terms) * 5).at_most(1), lambda: g.constant([0.0])
        )
        self.recall = Recall(asked, self.located)
        # A query with no time is taken to come a day after the person's last event.
        self._idle_h = g["has_time"].where((g["time_s"] - g["person_ends_s"][[1]]).real() / 3600, 24)

    def tilt(self, criterion: str) -> Value:
        return self.g["tilt"][CRITERIA.index(criterion)]

    def interest(self, items: Value) -> Value:
        """How well each answers what the person asks for, if they do."""
        return self._interest.pick(items.at_most(self._interest.size() - 1))

    def _factor_queries(self) -> Value:
        """[2, factors]: the person's vector, and what the context adds to it."""
        g, vector = self.g, self.g["person_vector"]
        matches = g["context_token"].new_axis().equals(g["context_known"]).real()
        # A value that matches none takes the last row, which is of zeros.
        rows = matches.op("ArgMax", dtype=np.int64, axis=1, keepdims=0, select_last_index=1)
        mode, shift = g["context_table"][rows].sum(0).split(1, 1)
        return g.concat([vector, vector * mode + shift])

    def read(self, items: Value) -> Reading:
        g, cells = self.g, self.g["item_cell"].pick(items)
        slots = g["cell_slot"].pick(cells)
        of_item, *facts, points = g["item_table"][items].transposed().split(len(ITEM_TABLE), *[1] * len(ITEM_FACTS), 3)
        own_table = g["own_table"].pick_columns(slots, len(OWN_TABLE + OWN_FACTS))
        of_own, *own_facts = own_table.split(len(OWN_TABLE), *[1] * len(OWN_FACTS))
        fact = dict(zip(ITEM_FACTS + OWN_FACTS, facts + own_facts, strict=True))

        factors = self.queries.op("Gemm", factor_levels(g, items).real(), transB=1) * fact["scale"]
        neighbours, regression = (pair_rows(g, "neighbour", items, table) for table in ("column", "regression"))
        liking = g["item_liking"].at(neighbours)
        terms, weights = read_table(g, "topic", items)
        term_pulls = weights * g["liked_topics"].at(terms)
        closeness, shares = self._closeness(points, fact["farthest"]), self.recall.shares(slots, fact["weight"])
        edges = np.log(_FARTHEST_KM / np.array(BAND_EDGES_KM))[:, None]
        rows = {
            "is_here": items.equals(self.here).real().new_axis(0),
            "content": _summed(term_pulls),
            "unlike_content": _summed(weights * g["disliked_topics"].at(terms)),
            "content_of_new": _summed(term_pulls) * fact["is_new"],
            "interest": self.interest(items).new_axis(0),
            "freshness": (_hours(self._idle_h + fact["age_h"]) + 1).op("Pow", -0.3) * fact["timed"],
            "context_lift": self.recall.context_lift(shares),
            "closeness": closeness,
            "placeless": fact["placeless"] * self.located,
            # Below 0 where the link is less than four times what the item needs.
            "link_margin": ((g["link_kbps"] + 4 * NO_LINK_NEED) / fact["ample_kbps"]).clip(0.25, 1).log(),
            "same_app_class": fact["app_class"].equals(g["app_class"].real()).real(),
        }
        odds = g.concat([factors.span(0, 1), _summed(regression.real() * liking) * fact["regression_step"]]).relu() * 20
        amounts = Columns.joined(
            g,
            [
                Columns(("factor_odds", "regression"), odds),
                self.recall.likeness(slots),
                self._of_here(items),
                self._haunts(points),
            ],
        )
        gates = self._gates()
        blocks = [
            Columns(("factors", "context_factors"), factors),
            Columns(ITEM_TABLE, of_item),
            Columns(OWN_TABLE, of_own),
            Columns(KINDS, g["vote_table"].pick_columns(g["cell_vote"].pick(cells), len(KINDS))),
            Columns(SPREAD, g["spread"].pick_columns(cells, len(SPREAD))),
            Columns(BANDS, (closeness - edges[1:]).relu().at_most(-np.diff(edges, axis=0))),
            *Columns.each(rows),
            Columns(amounts.names, amounts.values.log1p()),
            Columns(gates.names, gates.values.op("Expand", items.size())),
        ]
        signals = self._kept(Columns.joined(g, blocks), gates)
        return Reading(items, signals, neighbours, liking, terms, term_pulls, shares)

    def _kept(self, columns: Columns, gates: Columns) -> Columns:
        """With 0 for the signals that a gate makes void, and for those of criteria that the model does without."""
        signals = [_BY_NAME.get(name) for name in columns.names]
        used = np.array([[not signal or signal.criterion not in self._without] for signal in signals])
        void = np.equal.outer([signal.void_if if signal else "" for signal in signals], gates.names) & used
        kept = gates.values.like(-1 * void).times_plus(gates.values, used)
        return Columns(columns.names, columns.values * kept)

    def _closeness(self, points: Value, farthest: Value) -> Value:
        """The logarithm of how many times nearer than the far side of the Earth."""
        squared = squared_km(points - self.asked.here).at_most(farthest)
        # In double precision, so that equal distances tie exactly.
        logarithm = (squared + NEAREST_KM**2).to(np.float64).log().real()
        return (logarithm - 2 * math.log(_FARTHEST_KM)) * (self.located * -0.5)

    def _of_here(self, items: Value) -> Columns:
        g = self.g

        def pull(pairs: str, scale: float) -> Value:
            others, weights = read_pairs(g, pairs, self.here, scale)
            return weights @ others.reshape(-1, 1).equals(items.to(np.int32)).real()

        pulls = g.when(
            self._at_place,
            lambda: g.concat([pull(*how) for how in _OF_HERE.values()]),
            lambda: g.constant([[0.0]] * len(_OF_HERE)).op("Expand", items.size()),
        )
        return Columns(list(_OF_HERE), pulls)

    def _haunts(self, points: Value) -> Columns:
        """How much of the person's life is within a street's length of each item, and within a town's."""
        g, points = self.g, points.to(np.float64)
        terms = g.concat([points, points * points]).op("Pad", [0, 0, 1, 0], points.like(1))
        return Columns(list(HAUNT_SCALES), g["haunt_weight"] @ (g["haunt_form"] @ terms).real().op("Reciprocal"))

    def _gates(self) -> Columns:
        """The same for every item, and so [gates, 1]."""
        g = self.g
        gates = {
            ("elbow_room_here",): self._elbow_room_here,
            ("located",): self.located.reshape(1, 1),
            ("idle",): _hours(self._idle_h).log1p() / 2,
            ("history_size", "repeat_share"): g["person_gates"],
            ("at_home_here", "familiar_context"): self.recall.familiarity().log1p(),
            ("before_model", "before_history"): (g["has_time"] & (g["time_s"] < g["person_ends_s"])).real(),
        }
        return Columns([name for names in gates for name in names], g.concat(list(gates.values())))


def _hours(between: Value) -> Value:
    return between.op("Abs").at_most(1e4)


def _summed(table: Value) -> Value:
    """[1, items] from [items, any]."""
    return table.sum(1).new_axis(0)
