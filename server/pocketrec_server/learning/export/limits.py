"""The hard limits, which every list applies before it ranks."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from pocketrec_server.learning.export.areas import Areas
from pocketrec_server.learning.export.arrays import item_count
from pocketrec_server.learning.export.builder import Builder
from pocketrec_server.learning.export.distance import in_space, squared_from_surface, squared_km, surface_km
from pocketrec_server.learning.export.hours import DAY_S, DAYS_BACK, hours_now
from pocketrec_server.learning.export.value import Value
from pocketrec_shared.release.catalogue import Hours

#: Each completes "It is ..." and "12 ...".
LIMITS = {
    "hidden": "hidden by the operator",
    "category": "in another category",
    "price": "over the price limit or of unknown price",
    "closed": "closed at this time",
    "link": "in need of a better link",
    "memory": "in need of more memory",
    "radius": "outside the radius or of unknown position",
    "closure": "closed by the operator for these dates",
    "never": "marked never again",
    "excluded": "on the exclude list",
    "repeat": "already known, with repeats off",
}
BARRED = -1e9


class Asked:
    """The query inside a graph, and the limits that it sets."""

    def __init__(self, g: Builder) -> None:
        self.g = g
        self.here = in_space(g["lat"], g["lon"])
        self.areas = Areas(g, self.here)
        self.kind_hours = hours_now(g).pick(g["kind_schedule"])

    def squared_km(self, items: Value) -> Value:
        """It means nothing without `has_position`."""
        return squared_km(self.g["item_point"].take(items, 1) - self.here)

    def km(self, items: Value) -> Value:
        """NaN where either position is unknown."""
        return self.placed(items).where(surface_km(self.squared_km(items)), np.nan)

    def placed(self, items: Value) -> Value:
        """Whether the distance is known."""
        return self.g["has_position"] & ~self.g["item_lat"][items].is_nan()

    def of_kind(self, table: Value, items: Value) -> Value:
        return table[self.g["item_kind"][items]]

    def hours(self, items: Value) -> Value:
        return self.of_kind(self.kind_hours, items)

    @property
    def _barred_kinds(self) -> dict[str, Value]:
        g = self.g
        return {
            "hidden": g["kind_hidden"],
            "category": ~g["category_wanted"][g["kind_category"]],
            "price": (g["max_price"] < np.inf) & ~(g["kind_price"] <= g["max_price"]),
            "closed": g["open_now"] & self.kind_hours.equals(Hours.CLOSED),
            "link": g["kind_min_kbps"] > g["link_kbps"],
            "memory": g["kind_min_memory_mb"] > g["memory_mb"],
        }

    @property
    def _barred_items(self) -> dict[str, Value]:
        g = self.g
        now_s = g["has_time"].where(g["time_s"], g["hours_first_s"] + DAYS_BACK * DAY_S)
        known = g["own_item"].span(1)
        return {
            "closure": g["closure_item"][(g["closure_from_s"] <= now_s) & (now_s < g["closure_to_s"])],
            "never": g["never_item"],
            "excluded": g["excluded"],
            "repeat": known[~g["category_repeats"][self.of_kind(g["kind_category"], known)]],
        }

    def _with_radius(self, limited: Callable[[Value], Value], otherwise: Callable[[], Value]) -> Value:
        def outside() -> Value:
            return self.areas.squared_km() > squared_from_surface(self.g["radius_km"])

        return self.g.when(self.g["radius_km"] < np.inf, lambda: limited(outside()), otherwise)

    def barring(self, scores: Value) -> Value:
        """Scores in the order of `by_area`, with `BARRED` or less added to all but those of eligible items."""
        g = self.g
        by_kind = reduce(Value.__or__, self._barred_kinds.values()).real() * BARRED
        listed = g.concat([g["item_place"][g.concat(list(self._barred_items.values()))], g["area_filling"]])

        def less_listed(scores: Value) -> Value:
            return scores.put(listed, g.full(listed.size(), BARRED), add=True)

        def less_kinds(scores: Value) -> Value:
            return less_listed(scores + by_kind.pick(g["area_kind"]))

        return self._with_radius(
            lambda outside: less_kinds(scores + outside.real() * BARRED),
            lambda: g.when(by_kind.sum() < 0, lambda: less_kinds(scores), lambda: less_listed(scores)),
        )

    def eligible(self) -> Value:
        """[items]"""
        return self.barring(self.g.full(self.g["area_item"].size(), 0)).pick(self.g["item_place"]).equals(0)

    def failures(self) -> Value:
        """[limits, items], in the order of `LIMITS`."""
        g = self.g
        none = g.full(item_count(g), False, bool)
        masks = {
            **{name: kinds[g["item_kind"]] for name, kinds in self._barred_kinds.items()},
            **{name: none.put(items, g.full(items.size(), True, bool)) for name, items in self._barred_items.items()},
            "radius": self._with_radius(lambda outside: outside.pick(g["item_place"]), lambda: none),
        }
        # Nothing else is known of a hidden item.
        return g.stack([masks[name] if name == "hidden" else masks[name] & ~masks["hidden"] for name in LIMITS])


def count_barred(g: Builder) -> dict[str, Value]:
    """The `limits` graph: of the items with some `relevance`, how many each limit bars."""
    asked, offered = Asked(g), (g["relevance"] > 0).real()
    return {
        "offered": offered.sum().whole(),
        "eligible": (offered * asked.eligible().real()).sum().whole(),
        "barred": (asked.failures().real() @ offered).whole(),
    }
