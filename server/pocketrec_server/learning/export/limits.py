"""The hard limits, which every list applies before it ranks."""

from collections.abc import Callable
from functools import cached_property, reduce

import numpy as np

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
        #: [items]. It means nothing without `has_position`.
        self.squared_km = squared_km(g["item_point"], self.here)
        self.kind_hours = hours_now(g)[g["kind_schedule"]]

    def km(self, items: Value) -> Value:
        """NaN where either position is unknown."""
        return self.g["has_position"].where(surface_km(self.squared_km[items]), np.nan)

    def of_kind(self, table: Value, items: Value) -> Value:
        return table[self.g["item_kind"][items]]

    def hours(self, items: Value) -> Value:
        return self.of_kind(self.kind_hours, items)

    @cached_property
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

    @cached_property
    def _barred_items(self) -> dict[str, Value]:
        g = self.g
        now_s = g["has_time"].where(g["time_s"], g["hours_first_s"] + DAYS_BACK * DAY_S)
        known = g["known_item"]
        return {
            "closure": g["closure_item"][(g["closure_from_s"] <= now_s) & (now_s < g["closure_to_s"])],
            "never": g["never_item"],
            "excluded": g["excluded"],
            "repeat": known[~g["category_repeats"][self.of_kind(g["kind_category"], known)]],
        }

    def _with_radius(self, limited: Callable[[Value], Value], otherwise: Callable[[], Value]) -> Value:
        radius = self.g["radius_km"]
        return self.g.when(radius < np.inf, lambda: limited(self.squared_km > squared_from_surface(radius)), otherwise)

    def penalty(self) -> Value:
        """[items]: 0 for an eligible item, and `BARRED` or less for any other."""
        g = self.g
        by_kind = reduce(Value.__or__, self._barred_kinds.values()).real() * BARRED
        listed = g.concat(list(self._barred_items.values()))
        penalty = by_kind.op("GatherElements", g["item_kind"]).put(listed, g.full(listed.size(), BARRED), add=True)
        return self._with_radius(lambda outside: penalty + outside.real() * BARRED, lambda: penalty)

    def failures(self) -> Value:
        """[limits, items], in the order of `LIMITS`."""
        g = self.g
        none = g.full(item_count(g), False, bool)
        masks = {
            **{name: kinds[g["item_kind"]] for name, kinds in self._barred_kinds.items()},
            **{name: none.put(items, g.full(items.size(), True, bool)) for name, items in self._barred_items.items()},
            "radius": self._with_radius(lambda outside: outside, lambda: none),
        }
        # Nothing else is known of a hidden item.
        return g.stack([masks[name] if name == "hidden" else masks[name] & ~masks["hidden"] for name in LIMITS])


def count_barred(g: Builder) -> dict[str, Value]:
    """The `limits` graph: of the items with some `relevance`, how many each limit bars."""
    asked, offered = Asked(g), (g["relevance"] > 0).real()
    return {
        "offered": offered.sum().whole(),
        "eligible": (offered * asked.penalty().equals(0).real()).sum().whole(),
        "barred": (asked.failures().real() @ offered).whole(),
    }
