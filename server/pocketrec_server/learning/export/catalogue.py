"""Builds the catalogue, which needs no training."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import replace

import numpy as np

from pocketrec_server.learning.dataset import Dataset, Item
from pocketrec_server.learning.export.arrays import packed_rows, table_arrays
from pocketrec_server.learning.export.builder import compute
from pocketrec_server.learning.export.distance import in_space
from pocketrec_server.learning.export.hours import hours_arrays, schedule_of
from pocketrec_server.learning.sparse import top_entries, unit_rows, with_values
from pocketrec_server.learning.text import index_text
from pocketrec_shared.context import APP_CLASSES, normal
from pocketrec_shared.release.part import Part
from pocketrec_shared.release.strings import string_arrays, terms
from pocketrec_shared.runtime import Array

#: The least link that an item of a class needs, where it states none. A non-real-time item can wait for one.
CLASS_KBPS = {"conversational": 64, "real-time": 256, "interactive": 16, "non-real-time": 0}
#: How many of an item's terms describe it when items are compared. A search uses all of them.
TOPIC_TERMS = 16
#: Kinds of place that people go out for, rather than on an errand. They lead a list until events say otherwise.
_OUTINGS = frozenset(
    (
        *("restaurant", "cafe", "bakery", "bar", "pub", "market", "marketplace"),
        *("museum", "gallery", "theatre", "theater", "cinema", "library", "arts"),
        *("attraction", "monument", "castle", "viewpoint", "zoo", "aquarium", "park", "garden", "beach"),
    )
)
_CROWD = 10


def build_catalogue(dataset: Dataset, now_s: int | None) -> Part:
    """Equal items and tags give equal bytes throughout a UTC day. With no time, it has no opening hours."""
    items = [_as_shipped(item) for item in dataset.items]
    titles = Counter(normal(item.title) for item in items if item.title)
    spellings = {normal(item.category): item.category.strip() for item in reversed(items) if item.category}
    categories, category = _numbered((normal(item.category or "") for item in items), first=[""])
    schedules, schedule = _numbered((None if now_s is None else schedule_of(item) for item in items), first=[None])
    closures = [(index, *span) for index, item in enumerate(items) for span in item.closures]
    closed_item, closed_from, closed_to = np.array(closures, np.int64).reshape(-1, 3).T
    lat, lon = np.array([(item.lat, item.lon) for item in items], np.float32).reshape(-1, 2).T
    arrays: dict[str, Array] = {
        **string_arrays("id", [item.id for item in items], searchable=True),
        **string_arrays("title", [item.title or "" for item in items]),
        "item_lat": lat,
        "item_lon": lon,
        "item_elbow_room": _elbow_room(lat, lon),
        "item_pick": np.array([item.pick for item in items], bool),
        "item_outing": np.array([not _OUTINGS.isdisjoint(terms(name)) for name in categories])[category],
        "item_namesakes": np.clip([titles[normal(item.title or "")] - 1 for item in items], 0, 255).astype(np.uint8),
        **_kinds(items, category, schedule),
        **hours_arrays(schedules, now_s or 0),
        "closure_item": closed_item,
        "closure_from_s": closed_from,
        "closure_to_s": closed_to,
        **_text(replace(dataset, items=items)),
    }
    prices = [item.price for item in items if item.price]
    arrays["usual_price"] = np.array(np.median(prices) if prices else 1, np.float32)
    zones, arrays["zone_anchors"] = _zones(items)
    return Part("catalogue", {"categories": [spellings.get(name, "") for name in categories], "zones": zones}, arrays)


def _as_shipped(item: Item) -> Item:
    """Of a hidden item only the id ships, and of a withheld one nothing."""
    return Item("" if item.withheld else item.id, hidden=True, withheld=True) if item.hidden or item.withheld else item


def _zones(items: list[Item]) -> tuple[list[str], Array]:
    """The places' time zones, and rows of latitude, longitude and zone for each tenth of a degree that has a place."""
    anchors = {
        (round(item.lat, 1), round(item.lon, 1)): item.timezone
        for item in items
        if item.timezone and item.lat is not None and item.lon is not None
    }
    zones, numbers = _numbered(anchors.values())
    return zones, np.column_stack([np.reshape(list(anchors), (-1, 2)), numbers]).astype(np.float32)


def _numbered[Key: Hashable](keys: Iterable[Key], first: Iterable[Key] = ()) -> tuple[list[Key], list[int]]:
    """The distinct keys, and each key's place among them."""
    places = {key: place for place, key in enumerate(first)}
    numbers = [places.setdefault(key, len(places)) for key in keys]
    return list(places), numbers


def _kinds(items: list[Item], category: list[int], schedule: list[int]) -> dict[str, Array]:
    """Items that every limit treats alike are one kind, so a query checks a few kinds instead of each item."""
    columns = {
        "category": np.int32,
        "schedule": np.int32,
        "price": np.float32,
        "app_class": np.int32,
        "min_kbps": np.float32,
        "min_memory_mb": np.float32,
        "hidden": np.bool_,
    }
    kinds, kind = _numbered(
        (
            category[index],
            schedule[index],
            item.price,
            APP_CLASSES.index(item.app_class) + 1 if item.app_class in APP_CLASSES else 0,
            CLASS_KBPS.get(item.app_class or "", 0) if item.min_kbps is None else item.min_kbps,
            item.min_memory_mb or 0,
            item.hidden,
        )
        for index, item in enumerate(items)
    )
    table = np.array(kinds, np.float64).reshape(-1, len(columns))
    arrays: dict[str, Array] = {
        f"kind_{name}": table[:, at].astype(dtype) for at, (name, dtype) in enumerate(columns.items())
    }
    return {"item_kind": np.array(kind, np.int32), **arrays}


def _elbow_room(lat: Array, lon: Array) -> Array:
    """In tenths, the logarithm of the distance to the tenth nearest place: a kilometre is far in a city centre."""
    room, placed = np.zeros(len(lat), np.uint8), ~np.isnan(lat + lon)
    if placed.any():
        from scipy.spatial import KDTree  # Slow to load, and many catalogues have no positions.

        points = compute(lambda g: {"points": in_space(g["lat"], g["lon"])}, {"lat": lat[placed], "lon": lon[placed]})
        km, _ = KDTree(points["points"].T).query(points["points"].T, [min(_CROWD + 1, int(placed.sum()))])
        room[placed] = np.round(10 * np.log1p(km[:, 0] / 0.02))
    return room


def _text(dataset: Dataset) -> dict[str, Array]:
    index = index_text(dataset)
    postings = index.vectors.T.tocsr()
    shared = np.diff(postings.indptr)[index.vectors.indices] > 1
    topics = unit_rows(top_entries(with_values(index.vectors, index.vectors.data * shared), TOPIC_TERMS))
    return {
        **string_arrays("term", index.terms, searchable=True),
        "term_idf": index.idf,
        **packed_rows("posting", postings),
        **table_arrays("topic", topics),
    }
