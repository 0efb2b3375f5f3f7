"""Looks up ids, titles, categories and terms in a catalogue."""

import math
import zlib
from collections.abc import Callable, Iterable
from enum import IntEnum
from functools import lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from pocketrec_shared.context import normal
from pocketrec_shared.errors import QueryError
from pocketrec_shared.release.part import Part
from pocketrec_shared.release.strings import Strings, terms

MAX_QUERY_TERMS = 64
_PLURALS = (("s", ""), ("es", ""), ("ies", "y"))
_LEAST_PREFIX = 3
_COMPLETIONS = 8
_REMEMBERED = 1024


class Hours(IntEnum):
    UNKNOWN = 0
    OPEN = 1
    CLOSED = 2


class Catalogue:
    """An item's index is the same in every catalogue of one server."""

    def __init__(self, part: Part) -> None:
        ids, titles, self.terms = (Strings(part.arrays, name) for name in ("id", "title", "term"))
        self._ids = ids
        # One list is mostly like the last.
        self.id: Callable[[int], str] = lru_cache(_REMEMBERED)(ids.__getitem__)
        self.title: Callable[[int], str] = lru_cache(_REMEMBERED)(lambda index: titles[index] or ids[index])
        #: The first is the empty name, for items that have none.
        self.categories: list[str] = part.meta["categories"]
        self._zones: list[str] = part.meta["zones"]
        self._anchors = part.arrays["zone_anchors"]
        self._zone_on_grid = lru_cache(_REMEMBERED)(partial(_nearest_zone, self._anchors, 1e-4))
        self.category_index = {normal(name): index for index, name in enumerate(self.categories)}
        #: Degrees, or NaN.
        self.lat: NDArray[np.float32] = part.arrays["item_lat"]
        self.lon: NDArray[np.float32] = part.arrays["item_lon"]

    def __len__(self) -> int:
        return len(self._ids)

    def index(self, item: str) -> int | None:
        if not isinstance(item, str):
            raise QueryError(f"an item's id is text, and {item!r} is not")
        return self._ids.find(item)

    def require(self, item: str) -> int:
        index = self.index(item)
        if index is None:
            raise QueryError(f"the catalogue has no item {item!r}")
        return index

    def zone_near(self, lat: float, lon: float) -> str | None:
        """The time zone of the nearest place, if there is one within about 100 km."""
        # Anchors lie on a grid of tenths of a degree. Among places, the nearest point of that grid has one.
        zone = self._zone_on_grid(round(lat, 1), round(lon, 1))
        if zone is None:
            zone = _nearest_zone(self._anchors, 1, lat, lon)
        return None if zone is None else self._zones[zone]

    def term_indices(self, text: str) -> NDArray[np.int64]:
        """The terms of a text that the catalogue knows, repeats included."""
        return np.array([index for term in terms(text)[:MAX_QUERY_TERMS] for index in self._meanings(term)], np.int64)

    def _meanings(self, term: str) -> list[int]:
        """The word itself, or else its English singular, or else the words that it is the beginning of."""
        singulars = [term.removesuffix(plural) + ending for plural, ending in _PLURALS if term.endswith(plural)]
        for spelling in (term, *singulars):
            if (index := self.terms.find(spelling)) is not None:
                return [index]
        return self.terms.starting_with(term, _COMPLETIONS) if len(term) >= _LEAST_PREFIX else []

    def fingerprint(self, indices: Iterable[int]) -> int:
        """Tells whether two catalogues have the same items at these indices."""
        return zlib.crc32("\n".join(self._ids[index] for index in indices).encode())


def _nearest_zone(anchors: NDArray[np.float32], within_degrees: float, lat: float, lon: float) -> int | None:
    east = ((anchors[:, 1] - lon + 180) % 360 - 180) * math.cos(math.radians(lat))
    degrees = np.hypot(anchors[:, 0] - lat, east)
    return int(anchors[degrees.argmin(), 2]) if degrees.min(initial=math.inf) < within_degrees else None
