"""The hard limits, which every list applies before it ranks."""

from functools import reduce

import numpy as np

from pocketrec_server.learning.export.areas import Areas
from pocketrec_server.learning.export.arrays import item_count
from pocketrec_server.learning.export.builder import Builder
from pocketrec_server.learning.export.distance import NOWHERE_KM, in_space, squared_from_surface, squared_km, surface_km
from pocketrec_server.learning.export.hours import DAY_S, DAYS_BACK, hours_now, load_hours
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


def load_limits(g: Builder) -> dict[str, Value]:
    return {
        **load_hours(g),
        "kind_price_at_most": g["kind_price"].is_nan().where(np.inf, g["kind_price"]),
        "catalogue_day_s": g["hours_first_s"] + DAYS_BACK * DAY_S,
    }


class Asked:
    """The query inside a graph, and the limits that it sets."""

    def __init__(self, g: Builder) -> None:
        self.g = g
        # Not the nowhere that items are in, so that none of them is near.
        self.here = in_space(g["lat"], g["lon"], -NOWHERE_KM)
        self.areas = Areas(g, self.here)
        self.kind_hours = hours_now(g).pick(g["kind_schedule"])

    def squared_km(self, items: Value) -> Value:
        """More than anything on Earth where either position is unknown."""
        return squared_km(self.g["item_point"].take(items, 1) - self.here)

    def km(self, items: Value) -> Value:
        """NaN where either position is unknown."""
        return surface_km(self.squared_km(items))

    def placed(self, items: Value) -> Value:
        """Whether the distance is known."""
        return self.g["has_position"] & ~self.g["item_lat"].pick(items).is_nan()

    def of_kind(self, table: Value, items: Value) -> Value:
        return table.pick(self.g["item_kind"].pick(items))

    def hours(self, items: Value) -> Value:
        return self.of_kind(self.kind_hours, items)

    @property
    def _barred_kinds(self) -> dict[str, Value]:
        g = self.g
        return {
            "hidden": g["kind_hidden"],
            "category": ~g["category_wanted"].pick(g["kind_category"]),
            "price": g["kind_price_at_most"] > g["max_price"],
            "closed": g["open_now"] & self.kind_hours.equals(Hours.CLOSED),
            "link": g["kind_min_kbps"] > g["link_kbps"],
            "memory": g["kind_min_memory_mb"] > g["memory_mb"],
        }

    @property
    def _barred_items(self) -> dict[str, Value]:
        g = self.g
        now_s = g["has_time"].where(g["time_s"], g["catalogue_day_s"])
        known = g["own_item"].span(1)
        return {
            "closure": g["closure_item"][(g["closure_from_s"] <= now_s) & (now_s < g["closure_to_s"])],
            "never": g["never_item"],
            "excluded": g["excluded"],
            "repeat": known[~g["category_repeats"].pick(self.of_kind(g["kind_category"], known))],
        }

    @property
    def _has_radius(self) -> Value:
        return self.g["radius_km"] < np.inf

    def _outside(self) -> Value:
        """In the order of `by_area`. It means nothing without a radius."""
        return self.areas.squared_km() > squared_from_surface(self.g["radius_km"])

    def barring(self, scores: Value) -> Value:
        """Scores in the order of `by_area`, with `BARRED` or less added to all but those of eligible items."""
        g = self.g
        by_kind = reduce(Value.__or__, self._barred_kinds.values()).real()
        listed = g.concat([g["item_place"].pick(g.concat(list(self._barred_items.values()))), g["area_filling"]])
        penalties = g.full(listed.size(), BARRED)

        def less_listed(scores: Value) -> Value:
            return scores.put(listed, penalties, add=True)

        def less_all() -> Value:
            left = scores + (by_kind * BARRED).pick(g["area_kind"])
            return g.when(
                self._has_radius, lambda: less_listed(left + self._outside().real() * BARRED), lambda: less_listed(left)
            )

        return g.when(by_kind.sum().to(bool) | self._has_radius, less_all, lambda: less_listed(scores))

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
            "radius": g.when(self._has_radius, lambda: self._outside().pick(g["item_place"]), lambda: none),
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
