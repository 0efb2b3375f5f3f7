"""What `static/map.js` draws."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pocketrec_server.store.catalogue import landmarks
from pocketrec_server.store.database import Connection

_LANDMARKS = 1000


class Mark(NamedTuple):
    lat: float
    lon: float
    label: str
    #: "good", "bad", "idle" or "accent".
    tone: str
    link: str | None = None
    #: Written on the mark, such as a rank.
    number: int | None = None


class Cell(NamedTuple):
    #: South, west, north and east.
    bounds: Sequence[float]
    #: From 0 to 1.
    heat: float
    label: str
    link: str


def map_view(
    connection: Connection, marks: Sequence[Mark] = (), cells: Sequence[Cell] = (), pick: str | None = None
) -> dict[str, Any]:
    """`pick` is the id of a field that a click fills with the position. The catalogue's places are the background."""
    return {"marks": marks, "cells": cells, "pick": pick, "landmarks": landmarks(connection, _LANDMARKS)}
