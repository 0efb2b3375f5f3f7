"""Lays out the preview's plot of match against one other criterion."""

from collections.abc import Sequence
from dataclasses import dataclass

from pocketrec_server.learning.evaluation.axis import Axis
from pocketrec_shared.ranking.results import Recommendation

AGAINST = {"near": "distance (km)", "price": "price", "people": "people"}


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    title: str
    #: Its place in the list, if it is in it.
    rank: int | None
    on_skyline: bool


@dataclass(frozen=True)
class Plot:
    points: list[Point]
    #: The skyline, from the best match to the best on the other criterion.
    edge: list[Point]
    x: Axis
    y: Axis


def skyline_plot(
    ranked: Sequence[Recommendation], skyline: Sequence[Recommendation], against: str, listed: int
) -> Plot | None:
    """An item whose distance or price is unknown has no place on that axis."""
    ranks = {line.item: rank for rank, line in enumerate(ranked[:listed], 1)}
    on_skyline = {line.item for line in skyline}
    points = []
    for line in {line.item: line for line in (*reversed(ranked), *skyline)}.values():
        x = {"near": line.distance_km, "price": line.price, "people": line.parts["people"]}[against]
        if x is not None and (y := line.criteria["match"]) is not None:
            points.append(Point(x, y, line.title, ranks.get(line.item), line.item in on_skyline))
    if not points:
        return None
    edge = sorted((point for point in points if point.on_skyline), key=lambda point: -point.y)
    return Plot(points, edge, Axis.over([point.x for point in points]), Axis.over([point.y for point in points]))
