"""The signals that depend on the query, and the rough score that picks the shortlist."""

import math
from collections.abc import Collection, Mapping

import numpy as np

from pocketrec_server.learning.blend.columns import Columns
from pocketrec_server.learning.blend.fold_in import (
    DENSE,
    ITEM_TABLE,
    OWN_TABLE,
    PERSONAL_CRITERIA,
    PLACELESS_KM,
    QUERY_ZERO,
    clock,
    content_signal,
    factor_rows,
)
from pocketrec_server.learning.blend.popularity import SUCCESSORS
from pocketrec_server.learning.blend.signals import BAND_EDGES_KM, BANDS, NAMES, SIGNALS
from pocketrec_server.learning.blend.votes import KINDS
from pocketrec_server.learning.crowd import NEIGHBOURS, PARTNERS
from pocketrec_server.learning.dataset import NO_TIME
from pocketrec_server.learning.export.arrays import read_rows
from pocketrec_server.learning.export.catalogue import TOPIC_TERMS
from pocketrec_server.learning.export.distance import squared_km
from pocketrec_server.learning.export.limits import Asked
from pocketrec_server.learning.export.related import text_relevance
from pocketrec_server.learning.export.value import Value
from pocketrec_shared.ranking.query import CRITERIA

#: A person this close to a place is at it.
_AT_KM = 0.05
_NEAREST_KM, _FARTHEST_KM = BAND_EDGES_KM[0], BAND_EDGES_KM[-1]
_NO_LINK_NEED = 1e-9


class Scoring:
    """What one query makes of a person's state."""

    def __init__(self, asked: Asked, without: Collection[str]) -> None:
        g = self.g = asked.g
        self.asked = asked
        self._used = [signal.criterion not in without for signal in SIGNALS]
        # A person who turns `near` off is ranked as if their position were unknown.
        self.located = (g["has_position"] & (g["tilt"][CRITERIA.index("near")] > 0)).real() * ("near" not in without)
        nearest = asked.squared_km.op("ArgMin", dtype=np.int64, axis=0)
        at_place = (asked.squared_km[nearest] < _AT_KM**2) & (self.located > 0)
        #: The place that the person is at, or -1, in a vector of one.
        self.here = at_place.where(nearest, -1)
        self._elbow_room_here = g["item_elbow_room"][nearest].real() * (self.located / 10)
        self._queries = self._factor_queries()
        self._habits()

    def _factor_queries(self) -> Value:
        """[2, factors]: the person's vector, and what the context adds to it."""
        g = self.g
        rows = g["context_known"].new_axis().equals(g["context_token"]).real().sum(1).nonzero()
        mode, shift = (g[name][rows].real().sum(0) for name in ("context_mode", "context_shift"))
        vector = g["person_vector"]
        more = g.concat([[0], shift.size() - vector.size()])
        return g.concat([vector.op("Pad", more), (vector * mode).op("Pad", more) + shift]).reshape(2, -1)

    def _habits(self) -> None:
        """Sums each of the person's items' events, each by how much its moment was like this one."""
        g = self.g
        weight, stated = g["event_weight"], g["context_own"] > 0
        importance = g["context_weight"] * stated.real()
        agrees = (g["event_context"].equals(g["context_own"]) & stated).real()
        now = clock((g["time_s"] + g["utc_offset_s"]).reshape(1)) * g["has_time"].real()
        clocks = g["event_clock"] * now
        same_kind_of_day = clocks.span(2, axis=1).relu()
        agrees, importance = g.concat([agrees, same_kind_of_day], 1), g.concat([importance, [0]])
        mismatch = agrees.dot(importance) - importance.sum()
        has_context = (importance.sum() > 0).real()
        squared = squared_km(g["event_point"], self.asked.here)
        kernels = {
            "in_context": mismatch.exp() * has_context,
            "in_same_context": (3 * mismatch).exp() * has_context,
            "at_this_hour": (clocks.dot([4.0, 4.0, 0.6]) - 4.6).exp() * clocks.take(2, 1).op("Abs"),
            "from_here": self.located / (squared / 0.03**2 + 1),
            "from_around": self.located / (squared / 1.5**2 + 1),
        }
        per_event = g.concat([Columns.of(g, kernels).values, agrees], 1) * weight.new_axis()
        empty = g.full(g.concat([g["own_item"].size(), per_event.size(1)]), 0)
        sums = empty.op("ScatterND", g["event_slot"].new_axis(), per_event, reduction="add")
        totals = per_event.sum(0)
        likeness, self._agreeing = sums.span(0, len(kernels), axis=1), sums.span(len(kernels), axis=1)
        like_totals = totals.span(0, len(kernels))
        self._usual_share = (totals.span(len(kernels)) + 0.5) / (weight.sum() + 1)
        self._own_likeness = Columns(list(kernels), (likeness * (3 + 20 / (like_totals + 1))).log1p())
        self._importance = importance
        self._like_totals = like_totals.take(
            [list(kernels).index(name) for name in ("from_around", "in_context")], 0
        ).log1p()

    def context_shares(self, slots: Value) -> tuple[Value, Value]:
        """[items, context names + 1]: the share of each item's events that agree with now, and of all events."""
        occasions = self.g["own_occasions"][slots].new_axis()
        return (self._agreeing[slots] + 2 * self._usual_share) / (occasions + 2), self._usual_share

    def _closeness(self, squared: Value) -> Value:
        """The logarithm of how many times nearer than the far side of the Earth."""
        # In double precision, so that equal distances tie exactly.
        return ((squared + _NEAREST_KM**2).to(np.float64).log().real() - 2 * math.log(_FARTHEST_KM)) * (
            self.located * -0.5
        )

    def _interest(self) -> Value:
        return (text_relevance(self.g, self.g["interest_term"]) * 5).at_most(1)

    def rough(self, weights: Mapping[str, float]) -> Value:
        """[items]. It only orders them: it is in the unit of the 8-bit query, which spares a pass over them all."""
        g, tilt = self.g, self.g["tilt"]
        query = (tilt[CRITERIA.index("taste")] * [[weights["factors"], weights["context_factors"]]]) @ self._queries
        unit = (query.op("Abs").reduce("Max") / (QUERY_ZERO - 1)).at_least(1e-3)
        levels = query.op("QuantizeLinear", unit, np.array(QUERY_ZERO, np.uint8), dtype=np.uint8)
        score = levels.op("MatMulInteger", g["item_levels"], dtype=np.int32).real() * g["item_scale"]
        tilt = tilt / unit
        near = (tilt[CRITERIA.index("near")] * self.located * (weights["closeness"] / -2)).reshape(1, 1)
        taste, price, *personal = (tilt[[[CRITERIA.index(name)]]] for name in ("taste", "price", *PERSONAL_CRITERIA))
        score = g.concat([taste, price, near, [[-1]]], 1).op("Gemm", g["rough_common"], score)
        score = g.concat(personal, 1).op("Gemm", g["rough_personal"], score)

        def with_distance() -> Value:
            return near.op("Gemm", (self.asked.squared_km + _NEAREST_KM**2).log().new_axis(0), score)

        placed = g.when(self.located > 0, with_distance, lambda: score).reshape(-1)
        interest = tilt[CRITERIA.index("similar")] * weights["interest"]
        return g.when(g["interest_term"].size() > 0, lambda: placed + self._interest() * interest, lambda: placed)

    def signals(self, items: Value) -> Columns:
        """[items, signals], in the order of `NAMES`."""
        g, asked = self.g, self.asked
        slots = g["own_slot"][items]
        factors = factor_rows(g, items) @ self._queries.transposed()
        closeness = self._closeness(asked.squared_km[items].at_most(g["item_farthest"][items]))
        edges = np.log(_FARTHEST_KM / np.array(BAND_EDGES_KM))
        bands = (closeness.new_axis() - edges[1:]).relu().at_most(-np.diff(edges))
        terms, term_weights = read_rows(g, "topic", items, TOPIC_TERMS)
        liked, disliked = (
            content_signal((term_weights * g[f"{side}_topics"].at(terms)).sum(1)) for side in ("liked", "disliked")
        )
        neighbours, regression = read_rows(g, "neighbour", items, NEIGHBOURS, "regression")
        shares, usual = self.context_shares(slots)
        last_s = g["own_last_s"][slots]
        haunts = squared_km(g["item_point"].take(items, 1).new_axis(), g["haunt_point"])
        haunts = haunts.op("Reshape", g.concat([items.size(), g["haunt_weight"].size()]), allowzero=1)
        need = asked.of_kind(g["kind_min_kbps"], items)
        vectors = {
            **{name: g[f"dense_{name}"][items] for name in DENSE},
            "factor_odds": (factors.take(0, 1).relu() * 20).log1p(),
            "regression": ((regression * g["dense_liking"].at(neighbours)).sum(1).relu() * 20).log1p(),
            "follows_here": self._from_here("successor", SUCCESSORS, items, 50),
            "partner_of_here": self._from_here("partner", PARTNERS, items, 20),
            "neighbour_of_here": self._from_here("neighbour", NEIGHBOURS, items, 10),
            "is_here": items.equals(self.here).real(),
            "content": liked,
            "unlike_content": -disliked,
            "content_of_new": liked * g["item_scale"][items].equals(0).real(),
            "interest": g.when(g["interest_term"].size() > 0, lambda: self._interest()[items], lambda: closeness * 0),
            "freshness": (last_s > NO_TIME).real() * (self._hours_since(last_s) + 1) ** -0.3,
            "context_lift": (shares / usual).log().dot(self._importance),
            "own_street": ((30 * 0.4**2 / (haunts + 0.4**2)).dot(g["haunt_weight"])).log1p(),
            "own_town": ((10 * 15.0**2 / (haunts + 15.0**2)).dot(g["haunt_weight"])).log1p(),
            "closeness": closeness,
            "placeless": g["item_farthest"][items].equals(PLACELESS_KM**2).real() * self.located,
            # Below 0 where the link is less than four times what the item needs.
            "link_margin": ((g["link_kbps"] + 4 * _NO_LINK_NEED) / (4 * (need + _NO_LINK_NEED))).clip(0.25, 1).log(),
            "same_app_class": asked.of_kind(g["kind_app_class"], items).equals(g["app_class"]).real(),
        }
        gates = self._gates()
        blocks = Columns.joined(
            g,
            [
                Columns(("factors", "context_factors"), factors),
                Columns(ITEM_TABLE, g["item_table"][items]),
                Columns(OWN_TABLE, g["own_table"][slots]),
                self._own_likeness.rows(slots),
                Columns(KINDS, g["vote_table"][g["vote_slot"][items]]),
                Columns(BANDS, bands),
                Columns.of(g, vectors),
                Columns(gates.names, gates.values.op("Expand", g.concat([items.size(), [len(gates.names)]]))),
            ],
        )
        void = gates.values @ np.equal.outer(gates.names, [signal.void_if for signal in SIGNALS])
        return Columns(NAMES, blocks.values @ np.equal.outer(blocks.names, NAMES) * ((1 - void) * self._used))

    def _gates(self) -> Columns:
        """One row."""
        g = self.g
        ends_s = g.stack([g["model_end_s"], g["person_newest_s"]])
        gates = {
            ("elbow_room_here",): self._elbow_room_here,
            ("located", "idle"): g.stack([self.located, self._hours_since(g["person_newest_s"]).log1p() / 2]),
            ("history_size", "repeat_share"): g["person_gates"],
            ("at_home_here", "familiar_context"): self._like_totals,
            ("before_model", "before_history"): (g["has_time"] & (g["time_s"] < ends_s)).real(),
        }
        return Columns([name for names in gates for name in names], g.concat(list(gates.values())).new_axis(0))

    def _hours_since(self, time_s: Value) -> Value:
        """A query with no time is taken to come a day after the person's last event."""
        now_s = self.g["has_time"].where(self.g["time_s"], self.g["person_newest_s"] + 24 * 3600)
        return ((now_s - time_s).real().op("Abs") / 3600).at_most(1e4)

    def _from_here(self, pairs: str, width: int, items: Value, scale: float) -> Value:
        others, weights = read_rows(self.g, pairs, self.here, width)
        return ((weights * scale) @ others.reshape(-1, 1).equals(items.to(np.int32)).real()).reshape(-1).log1p()
