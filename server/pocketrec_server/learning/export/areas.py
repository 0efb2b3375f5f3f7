"""The catalogue cut into small areas, so that a list measures the distance to few of its items.

An area is a run of items along a Z-order curve, inside a sphere. The sphere bounds their distance from the person, and
whatever the bounds rule out is skipped. The results are those of measuring every distance.
"""

import numpy as np

from pocketrec_server.learning.export.arrays import item_count
from pocketrec_server.learning.export.builder import Builder
from pocketrec_server.learning.export.distance import EARTH_KM, squared_km
from pocketrec_server.learning.export.value import Value

_ITEMS = 16
#: Up to so many items, measuring every distance is quicker. Above it there are more areas than a shortlist is long.
FEW_ITEMS = 4096
#: A coordinate is cut into twice this many bits, which is some 30 m.
_BITS = 10
#: More than single precision can lose of a distance.
_SLACK_KM = 0.01
#: Nearer than this is no nearer.
NEAREST_KM = 0.03


def load_areas(g: Builder, points: Value) -> dict[str, Value]:
    """`points` are [3, items]. An item's place is its position in the order of the areas.

    The last area is filled up with copies of an item, whose places are `area_filling`.
    """
    count = item_count(g)
    places, order = g.arange((count + (_ITEMS - 1)) / _ITEMS * _ITEMS), (-_along_curve(g)).top(count)[1]
    items = order.pick(places.at_most(count - 1))
    ordered = points.op("GatherElements", items.op("Expand", g.concat([[3], items.size()])), axis=1)
    members = ordered.reshape(3, -1, _ITEMS)
    centre = (members.reduce("Max", 2, keep=True) + members.reduce("Min", 2, keep=True)) / 2
    radius = squared_km((members - centre).reshape(3, -1)).reshape(-1, _ITEMS).reduce("Max", 1).sqrt()
    return {
        "item_place": g.full(count, 0, np.int32).put(order, places.span(0, count).to(np.int32)),
        "area_filling": places.span(count).to(np.int32),
        "area_item": items.to(np.int32),
        "area_kind": g["item_kind"].pick(items),
        "area_point": ordered,
        "area_centre": centre.reshape(3, -1),
        "area_reach": radius * 1.001 + _SLACK_KM,
    }


def by_area(g: Builder, per_item: Value) -> Value:
    """A vector with a value for each item, in the order of the areas."""
    return per_item.pick(g["area_item"])


def _along_curve(g: Builder) -> Value:
    """Each item's bits of latitude and longitude, interleaved. What has no position comes last."""
    side, powers = 1 << _BITS, 1 << np.arange(_BITS)
    spread: Value = (g.arange(g.constant(side)).new_axis() / powers % 2 * powers**2).sum(1)

    def bits(degrees: Value) -> Value:
        steps = (
            (degrees.is_nan().where(360, degrees + 180) * ((side * side - 1) / 360)).whole().clip(0, side * side - 1)
        )
        return spread.pick(steps / side) * side**2 + spread.pick(steps % side)

    return bits(g["item_lat"]) * 2 + bits(g["item_lon"])


class Areas:
    """The items as seen from `here`. Without a known position, asking takes long and means nothing."""

    def __init__(self, g: Builder, here: Value) -> None:
        self._g, self._here = g, here
        self._few = item_count(g) <= FEW_ITEMS

    def squared_km(self) -> Value:
        """Of every place."""
        return squared_km(self._g["area_point"] - self._here)

    def nearest(self) -> Value:
        """The nearest item, in a vector of one. Where none has a position, any."""
        g = self._g

        def by_areas() -> Value:
            least_km, most_km = self._bounds_km()
            within_km = most_km.reduce("Min").at_most(3 * EARTH_KM)
            places, squared = self._members(g.concat([(least_km <= within_km).nonzero(), [0]]))
            return places[squared.op("ArgMin", dtype=np.int64)]

        place = g.when(self._few, lambda: self.squared_km().op("ArgMin", dtype=np.int64), by_areas)
        return g["area_item"][place].whole()

    def top(self, scores: Value, slope: Value, count: int, floor: float) -> Value:
        """The places with the highest `scores + slope * log(distance^2 + NEAREST_KM^2)` above `floor`. `slope` < 0."""

        def at_distance(score: Value, squared: Value) -> Value:
            return score + (squared + NEAREST_KM**2).log() * slope

        def by_areas() -> Value:
            table = scores.reshape(-1, _ITEMS)
            at_most, at_least = (at_distance(table.reduce("Max", 1), km * km) for km in self._bounds_km())
            # So many areas each hold an item that scores this much, so no area that cannot match it matters.
            bar = at_least.exact_top(count)[0].span(count - 1).at_least(floor)
            areas = (at_most >= bar - bar.op("Abs") * 1e-5).nonzero()
            places, squared = self._members(areas)
            return places[at_distance(table[areas].reshape(-1), squared).top_above(count, floor)]

        return self._g.when(self._few, lambda: at_distance(scores, self.squared_km()).top_above(count, floor), by_areas)

    def _bounds_km(self) -> tuple[Value, Value]:
        """How near each area's items can be, and how far."""
        km, reach_km = squared_km(self._g["area_centre"] - self._here).sqrt(), self._g["area_reach"]
        return (km - reach_km).relu(), km + reach_km

    def _members(self, areas: Value) -> tuple[Value, Value]:
        """Their places, and the squared distance of each."""
        points = self._g["area_point"].reshape(3, -1, _ITEMS).take(areas, 1).reshape(3, -1)
        return (areas.new_axis() * _ITEMS + np.arange(_ITEMS)).reshape(-1), squared_km(points - self._here)
