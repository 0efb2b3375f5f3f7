"""The signals that depend on the query."""

import math
from collections.abc import Collection

import numpy as np

from pocketrec_server.learning.blend.columns import Columns
from pocketrec_server.learning.blend.factors import TASTE_FACTORS
from pocketrec_server.learning.blend.fold_in import (
    ITEM_TABLE,
    OWN_TABLE,
    PLACELESS_KM,
    content_signal,
    factor_rows,
)
from pocketrec_server.learning.blend.reach import SPREAD, SPREAD_SIGNS, liking, own_slots
from pocketrec_server.learning.blend.recall import Recall
from pocketrec_server.learning.blend.signals import BAND_EDGES_KM, BANDS, NAMES, SIGNALS
from pocketrec_server.learning.blend.votes import KINDS
from pocketrec_server.learning.dataset import NO_TIME
from pocketrec_server.learning.export.areas import NEAREST_KM
from pocketrec_server.learning.export.arrays import read_table
from pocketrec_server.learning.export.distance import squared_km
from pocketrec_server.learning.export.limits import Asked
from pocketrec_server.learning.export.related import text_relevance
from pocketrec_server.learning.export.value import Value
from pocketrec_shared.ranking.query import CRITERIA

#: A person this close to a place is at it.
_AT_KM = 0.05
_FARTHEST_KM = BAND_EDGES_KM[-1]
_NO_LINK_NEED = 1e-9
#: Each signal of the place that the person is at: its table of pairs, and its scale.
_OF_HERE = {
    "follows_here": ("successor", 50),
    "partner_of_here": ("partner", 20),
    "neighbour_of_here": ("neighbour", 10),
}


class Scoring:
    """What one query makes of a person's state."""

    def __init__(self, asked: Asked, without: Collection[str]) -> None:
        g = self.g = asked.g
        self.asked = asked
        self._used = [signal.criterion not in without for signal in SIGNALS]
        self.tilt = dict(zip(CRITERIA, g["tilt"].split(*[1] * len(CRITERIA)), strict=True))
        # A person who turns `near` off is ranked as if their position were unknown.
        located = g["has_position"] & (self.tilt["near"] > (np.inf if "near" in without else 0))
        self.located = located.real()
        nearest = g.when(located, asked.areas.nearest, lambda: g.constant([0]))
        self._at_place = (asked.squared_km(nearest) < _AT_KM**2) & located
        #: The place that the person is at, or -1, in a vector of one.
        self.here = self._at_place.where(nearest, -1)
        self._elbow_room_here = g["item_elbow_room"][nearest].real() * (self.located / 10)
        self.queries = self._factor_queries()
        terms = g["interest_term"]
        self.interested = terms.size() > 0
        #: [items]: how well each answers what the person asks for, if they do.
        self.interest = g.when(
            self.interested, lambda: (text_relevance(g, terms) * 5).at_most(1), lambda: g.constant([0.0])
        )
        self.recall = Recall(asked, self.located)

    def _factor_queries(self) -> Value:
        """[2, factors]: the person's vector, and what the context adds to it."""
        g = self.g
        present = g["context_token"].new_axis().equals(g["context_known"]).real().sum(0).nonzero()
        mode, shift = (g[name][present].real().sum(0) for name in ("context_mode", "context_shift"))
        vector = g["person_vector"]
        mode = g.concat([mode, vector.span(TASTE_FACTORS)])  # Zeros, for the factors that only a context has.
        return g.concat([vector, vector * mode + shift]).reshape(2, -1)

    def _closeness(self, squared: Value) -> Value:
        """The logarithm of how many times nearer than the far side of the Earth."""
        # In double precision, so that equal distances tie exactly.
        logarithm = (squared + NEAREST_KM**2).to(np.float64).log().real()
        return (logarithm - 2 * math.log(_FARTHEST_KM)) * (self.located * -0.5)

    def signals(self, items: Value) -> Value:
        """[items, signals], in the order of `NAMES`."""
        g, asked = self.g, self.asked
        cells, slots, farthest = g["item_cell"][items], own_slots(g, items), g["item_farthest"][items]
        factors = self.queries.op("Gemm", factor_rows(g, items), transB=1)
        closeness = self._closeness(asked.squared_km(items).at_most(farthest))
        edges = np.log(_FARTHEST_KM / np.array(BAND_EDGES_KM))[:, None]
        liked, nothing = self._content("liked_topics", items), g.full(items.size(), 0)
        last_s, need = g["own_last_s"][slots], asked.of_kind(g["kind_min_kbps"], items)
        vectors = {
            "is_here": items.equals(self.here).real(),
            "content": liked,
            "unlike_content": g.when(
                g["dislikes_some"], lambda: -self._content("disliked_topics", items), lambda: nothing
            ),
            "content_of_new": liked * g["item_scale"][items].equals(0).real(),
            "interest": self.interest[items.at_most(self.interest.size() - 1)],
            "freshness": (last_s > NO_TIME).real() * ((self._hours_since(last_s) + 1).log() * -0.3).exp(),
            "context_lift": self.recall.context_lift(slots),
            "closeness": closeness,
            "placeless": farthest.equals(PLACELESS_KM**2).real() * self.located,
            # Below 0 where the link is less than four times what the item needs.
            "link_margin": ((g["link_kbps"] + 4 * _NO_LINK_NEED) / (4 * (need + _NO_LINK_NEED))).clip(0.25, 1).log(),
            "same_app_class": asked.of_kind(g["kind_app_class"], items).equals(g["app_class"]).real(),
        }
        odds = {"factor_odds": factors[0], "regression": self._regression(items)}
        amounts = Columns.joined(
            g,
            [
                Columns(list(odds), Columns.of(g, odds).values.relu() * 20),
                self.recall.likeness(slots),
                self._of_here(items),
                self._haunts(items),
            ],
        )
        gates = self._gates()
        blocks = [
            Columns(("factors", "context_factors"), factors),
            Columns.from_table(ITEM_TABLE, g["item_table"][items]),
            Columns.from_table(OWN_TABLE, g["own_table"][slots]),
            Columns.from_table(KINDS, g["vote_table"][g["cell_vote"][cells]]),
            Columns(SPREAD, g["spread"].take(cells, 1) * SPREAD_SIGNS),
            Columns(BANDS, (closeness - edges[1:]).relu().at_most(-np.diff(edges, axis=0))),
            Columns.of(g, vectors),
            Columns(amounts.names, amounts.values.log1p()),
            Columns(gates.names, gates.values + nothing),
        ]
        void = gates.values.like(np.equal.outer([signal.void_if for signal in SIGNALS], gates.names)) @ gates.values
        kept = (1 - void) * np.reshape(self._used, (-1, 1))
        return (Columns.joined(g, blocks).ordered(NAMES).values * kept).transposed()

    def _content(self, topics: str, items: Value) -> Value:
        terms, weights = read_table(self.g, "topic", items)
        return content_signal((weights * self.g[topics].at(terms)).sum(1))

    def _regression(self, items: Value) -> Value:
        neighbours, weights = read_table(self.g, "neighbour", items, "regression")
        return (weights * liking(self.g, neighbours)).sum(1)

    def _of_here(self, items: Value) -> Columns:
        g = self.g

        def pull(pairs: str, scale: float) -> Value:
            others, weights = read_table(g, pairs, self.here)
            return (weights * scale) @ others.reshape(-1, 1).equals(items.to(np.int32)).real()

        pulls = g.when(
            self._at_place,
            lambda: g.concat([pull(*how) for how in _OF_HERE.values()]),
            lambda: g.full(g.concat([[len(_OF_HERE)], items.size()]), 0),
        )
        return Columns(list(_OF_HERE), pulls)

    def _haunts(self, items: Value) -> Columns:
        """How much of the person's life is within a street's length of each item, and within a town's."""
        g = self.g
        gaps, weight = g["item_point"].take(items, 1).new_axis(1) - g["haunt_point"], g["haunt_weight"]
        squared = squared_km(gaps.reshape(3, -1)).op("Reshape", gaps.op("Shape", dtype=np.int64, start=1), allowzero=1)
        scales = {"own_street": (30, 0.4), "own_town": (10, 15.0)}
        return Columns(
            list(scales), g.concat([weight @ (most * km**2 / (squared + km**2)) for most, km in scales.values()])
        )

    def _gates(self) -> Columns:
        """The same for every item."""
        g = self.g
        newest_s = g["person_newest_s"]
        ends_s = g.concat([g["model_end_s"].reshape(1), newest_s])
        gates = {
            ("elbow_room_here",): self._elbow_room_here,
            ("located",): self.located,
            ("idle",): self._hours_since(newest_s).log1p() / 2,
            ("history_size", "repeat_share"): g["person_gates"],
            ("at_home_here", "familiar_context"): self.recall.familiarity(),
            ("before_model", "before_history"): (g["has_time"] & (g["time_s"] < ends_s)).real(),
        }
        return Columns([name for names in gates for name in names], g.concat(list(gates.values())).new_axis())

    def _hours_since(self, time_s: Value) -> Value:
        """A query with no time is taken to come a day after the person's last event."""
        now_s = self.g["has_time"].where(self.g["time_s"], self.g["person_newest_s"] + 24 * 3600)
        return ((now_s - time_s).real().op("Abs") / 3600).at_most(1e4)
