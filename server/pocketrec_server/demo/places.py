"""The places of a synthetic town. Every name is put together from word lists."""

import random
from dataclasses import dataclass

ZONE = "Europe/Amsterdam"
Position = tuple[float, float]
DOWNTOWN: Position = (52.2600, 5.9000)
DISTRICTS: list[Position] = [(52.2780, 5.8850), (52.2710, 5.9320), (52.2430, 5.9180), (52.2490, 5.8690)]

_NAMES = """
    Alder Amber Anchor Aspen Badger Beacon Birch Bramble Canal Cedar Chestnut Clover Cobble Compass Copper Crane Dune
    Elder Ember Falcon Fern Ferry Finch Flint Foxglove Garnet Harbour Hazel Heather Heron Holly Ivy Juniper Kestrel
    Lantern Lark Laurel Linden Magpie Maple Marigold Meadow Mill Otter Pebble Plover Poplar Quince Reed Robin Rowan
    Saffron Sorrel Swift Teal Thistle Tulip Willow Wren Yarrow
"""


@dataclass(frozen=True)
class _Kind:
    downtown: int
    in_each_district: int
    opens: int
    closes: int
    price: float
    #: The ending of a place's name, and the tag that goes with it.
    styles: dict[str, str]


_KINDS = {
    "cafe": _Kind(8, 4, 7, 18, 4, {"Coffee": "coffee", "Roasters": "espresso", "Tea Room": "tea", "Deli": "vegan"}),
    "bakery": _Kind(3, 3, 6, 15, 3, {"Bakery": "sourdough", "Patisserie": "pastry", "Bagels": "bagels"}),
    "restaurant": _Kind(
        22, 4, 11, 23, 19, {"Trattoria": "italian", "Noodle House": "asian", "Grill": "grill", "Garden": "vegan"}
    ),
    "bar": _Kind(12, 1, 17, 24, 8, {"Taproom": "beer", "Wine Bar": "wine", "Jazz Club": "live music"}),
    "cinema": _Kind(3, 0, 14, 24, 11, {"Picture House": "art films", "Cinema": "blockbusters"}),
    "museum": _Kind(4, 1, 10, 17, 12, {"Gallery": "art", "Museum": "history"}),
    "park": _Kind(2, 2, 0, 24, 0, {"Park": "playground", "Woods": "walking"}),
    "gym": _Kind(2, 1, 6, 22, 9, {"Baths": "swimming", "Climbing Hall": "climbing"}),
}


@dataclass(frozen=True)
class Place:
    id: str
    title: str
    category: str
    tag: str
    at: Position
    price: float
    opens: int
    closes: int
    #: How much everybody likes it, around 0.
    appeal: float


def make_places(chance: random.Random) -> list[Place]:
    places = []
    for category, kind in _KINDS.items():
        centres = [DOWNTOWN] * kind.downtown + DISTRICTS * kind.in_each_district
        for centre, name in zip(centres, chance.sample(_NAMES.split(), len(centres)), strict=True):
            ending, tag = chance.choice(list(kind.styles.items()))
            title, price = f"{name} {ending}", round(kind.price * chance.uniform(1.4, 2.8)) / 2
            slug, at = title.lower().replace(" ", "-"), near(centre, chance)
            places.append(Place(slug, title, category, tag, at, price, kind.opens, kind.closes, chance.gauss(0, 0.6)))
    return places


def near(centre: Position, chance: random.Random) -> Position:
    """Mostly within half a kilometre."""
    return round(chance.gauss(centre[0], 0.003), 5), round(chance.gauss(centre[1], 0.005), 5)
