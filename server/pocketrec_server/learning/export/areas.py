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
#: The number of places is a multiple of this, which is more than a shortlist is long.
_GROUPS = 256
#: Up to so many items, measuring every distance is quicker. Above it there are more areas than a shortlist is long.
FEW_ITEMS = 4096
#: A coordinate is cut into twice this many bits, which is some 30 m.
_BITS = 10
#: More than single precision can lose of a distance.
_SLACK_KM = 0.01
#: Nearer than this is no nearer.
NEAREST_KM = 0.03
#: A thing with no position is scored as if it were this far away.
PLACELESS_KM = 10.0


def load_areas(g: Builder, points: Value, leading: Value) -> dict[str, Value]:
    """`points` are [3, items]. An item's place is its position in the order of the areas, those of `leading` first.

    The last areas are filled up with copies of an item, whose places are `area_filling`. With few items, `area_centre`
    has every place.
    """
    count = item_count(g)
    order = (leading.whole() * 16**_BITS - _along_curve(g)).top(count)[1]
    places = g.arange((count + (_GROUPS - 1)) / _GROUPS * _GROUPS)
    items = order.pick(places.at_most(count - 1))
    ordered = points.pick_columns(items, 3)
    members = ordered.reshape(3, -1, _ITEMS)
    centre = (members.reduce("Max", 2, keep=True) + members.reduce("Min", 2, keep=True)) / 2
    radius = squared_km((members - centre).reshape(3, -1)).reshape(-1, _ITEMS).reduce("Max", 1).sqrt()
    place_farthest = farthest(g).pick(items)
    return {
        "item_place": g.full(count, 0, np.int32).put(order, places.span(0, count).to(np.int32)),
        "area_number": g.arange(radius.size()),
        "area_filling": places.span(count).to(np.int32),
        "area_item": items.to(np.int32),
        "area_kind": g["item_kind"].pick(items),
        "area_point": ordered,
        "area_centre": g.when(count <= FEW_ITEMS, lambda: ordered, lambda: centre.reshape(3, -1)),
        "area_reach": (radius * 1.001 + _SLACK_KM) * [[-1], [1]],
        "area_farthest": g.stack([place_farthest.reshape(-1, _ITEMS).reduce(end, 1) for end in ("Min", "Max")]),
        "place_farthest": place_farthest,
    }


def farthest(g: Builder) -> Value:
    """[items]: the most that each one's squared distance counts as."""
    return g["item_lat"].is_nan().where(PLACELESS_KM**2, np.inf)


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
    """The items as seen from `here`, which may be nowhere."""

    def __init__(self, g: Builder, here: Value) -> None:
        self._g, self._here = g, here
        self._few = item_count(g) <= FEW_ITEMS
        self._to_centres = squared_km(g["area_centre"] - here)

    def squared_km(self) -> Value:
        """Of every place."""
        return squared_km(self._g["area_point"] - self._here)

    def nearest(self) -> Value:
        """The nearest item, in a vector of one. Where it or `here` has no position, any."""

        def by_areas() -> Value:
            least_km, most_km = self._bounds_km().split(1, 1)
            within_km = most_km.reduce("Min").at_most(3 * EARTH_KM)
            places, squared = self._members(self._g.concat([self._areas(least_km <= within_km), [0]]))
            return places.pick(squared.op("ArgMin", dtype=np.int64))

        place = self._g.when(self._few, lambda: self._to_centres.op("ArgMin", dtype=np.int64), by_areas)
        return self._g["area_item"].pick(place).whole()

    def top(self, scores: Value, slope: Value, count: int, floor: float) -> Value:
        """The places with the highest `scores + slope * log(distance^2 + NEAREST_KM^2)` above `floor`.

        `slope` is 0 or less. A place with no position is at most `PLACELESS_KM` away.
        """
        g = self._g

        def at_distance(score: Value, squared: Value, farthest: Value) -> Value:
            return score + (squared.at_most(farthest) + NEAREST_KM**2).log() * slope

        def reached_by_all(of_groups: Value) -> Value:
            """`count` groups each hold a place that scores this much, so nothing that cannot match it matters."""
            return of_groups.exact_top(count, ordered=False)[0].reduce("Min").at_least(floor)

        def best(full: Value, bar: Value) -> Value:
            left = (full >= bar).nonzero()
            return left.pick(full.pick(left).top(count)[1])

        def by_areas() -> Value:
            table, km = scores.reshape(-1, _ITEMS), self._bounds_km()
            at_most, at_least = at_distance(table.reduce("Max", 1), km * km, g["area_farthest"]).split(1, 1)
            bar = reached_by_all(at_least.reshape(-1))
            bar -= (bar.op("Abs") + 1) * 1e-5
            places, squared = self._members(self._areas(at_most >= bar))
            return places.pick(best(at_distance(scores.pick(places), squared, g["place_farthest"].pick(places)), bar))

        def by_items() -> Value:
            full = at_distance(scores, self._to_centres, g["place_farthest"])
            return best(full, reached_by_all(full.reshape(-1, _GROUPS).reduce("Max", 0)))

        return g.when(self._few, by_items, by_areas)

    def _bounds_km(self) -> Value:
        """[2, areas]: how near each area's items can be, and how far."""
        return (self._to_centres.sqrt() + self._g["area_reach"]).relu()

    def _areas(self, mask: Value) -> Value:
        """This takes half as long as `nonzero`."""
        return self._g["area_number"][mask.reshape(-1)]

    def _members(self, areas: Value) -> tuple[Value, Value]:
        """Their places, and the squared distance of each."""
        points = self._g["area_point"].reshape(3, -1, _ITEMS).take(areas, 1).reshape(3, -1)
        places = (areas * _ITEMS).new_axis() + np.arange(_ITEMS)
        return places.reshape(-1), squared_km(points - self._here)
