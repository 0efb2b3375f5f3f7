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
    """`points` are [3, items]. The last area is filled up with copies of an item, which lie infinitely far away."""
    count = item_count(g)
    places = g.arange((count + (_ITEMS - 1)) / _ITEMS * _ITEMS)
    order = (-_along_curve(g)).top(count)[1].at(places.at_most(count - 1))
    members = points.op("GatherElements", order.op("Expand", g.concat([[3], order.size()])), axis=1)
    members = members.reshape(3, -1, _ITEMS)
    centre = (members.reduce("Max", 2, keep=True) + members.reduce("Min", 2, keep=True)) / 2
    radius = squared_km((members - centre).reshape(3, -1)).reshape(-1, _ITEMS).reduce("Max", 1).sqrt()
    return {
        "area_item": order.to(np.int32).reshape(-1, _ITEMS),
        "area_point": members + (places < count).where(0, np.inf).reshape(-1, _ITEMS),
        "area_centre": centre.reshape(3, -1),
        "area_reach": radius * 1.001 + _SLACK_KM,
    }


def _along_curve(g: Builder) -> Value:
    """Each item's bits of latitude and longitude, interleaved. What has no position comes last."""
    side, powers = 1 << _BITS, 1 << np.arange(_BITS)
    spread: Value = (g.arange(g.constant(side)).new_axis() / powers % 2 * powers**2).sum(1)

    def bits(degrees: Value) -> Value:
        steps = (
            (degrees.is_nan().where(360, degrees + 180) * ((side * side - 1) / 360)).whole().clip(0, side * side - 1)
        )
        return spread.at(steps / side) * side**2 + spread.at(steps % side)

    return bits(g["item_lat"]) * 2 + bits(g["item_lon"])


class Areas:
    """The items as seen from `here`. Without a known position, asking takes long and means nothing."""

    def __init__(self, g: Builder, here: Value) -> None:
        self._g, self._here = g, here
        self._few = item_count(g) <= FEW_ITEMS

    def nearest(self) -> Value:
        """The nearest item, in a vector of one. Where none has a position, any."""
        g = self._g

        def by_areas() -> Value:
            least_km, most_km = self._bounds_km()
            within_km = most_km.reduce("Min").at_most(3 * EARTH_KM)
            items, squared = self._members(g.concat([(least_km <= within_km).nonzero(), [0]]))
            return items[squared.op("ArgMin", dtype=np.int64)].whole()

        return g.when(self._few, lambda: self._all_squared().op("ArgMin", dtype=np.int64), by_areas)

    def top(self, scores: Value, slope: Value, count: int, floor: float) -> Value:
        """The items with the highest `scores + slope * log(distance^2 + NEAREST_KM^2)`, as far as that is above `floor`.

        `slope` is below 0.
        """
        g = self._g

        def at_distance(score: Value, squared: Value) -> Value:
            return score + (squared + NEAREST_KM**2).log() * slope

        def by_areas() -> Value:
            by_area = scores.op("GatherElements", g["area_item"].reshape(-1)).reshape(-1, _ITEMS)
            at_most, at_least = (at_distance(by_area.reduce("Max", 1), km * km) for km in self._bounds_km())
            # So many areas each hold an item that scores this much, so no area that cannot match it matters.
            bar = at_least.exact_top(count)[0].span(count - 1).at_least(floor)
            areas = (at_most >= bar - bar.op("Abs") * 1e-5).nonzero()
            items, squared = self._members(areas)
            return items[at_distance(by_area[areas].reshape(-1), squared).top_above(count, floor)].whole()

        return g.when(self._few, lambda: at_distance(scores, self._all_squared()).top_above(count, floor), by_areas)

    def _all_squared(self) -> Value:
        return squared_km(self._g["item_point"] - self._here)

    def _bounds_km(self) -> tuple[Value, Value]:
        """How near each area's items can be, and how far."""
        km, reach_km = squared_km(self._g["area_centre"] - self._here).sqrt(), self._g["area_reach"]
        return (km - reach_km).relu(), km + reach_km

    def _members(self, areas: Value) -> tuple[Value, Value]:
        """Their items, and the squared distance of each."""
        points = self._g["area_point"].take(areas, 1).reshape(3, -1)
        return self._g["area_item"][areas].reshape(-1), squared_km(points - self._here)
