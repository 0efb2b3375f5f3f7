"""Distance in the graphs. Places are points in space, so nothing special happens at a pole or at longitude 180.

Sines are taken in double precision. In single, vector and scalar code round differently, and two items at one address
would be half a metre apart.
"""

import numpy as np

from pocketrec_server.learning.export.value import Value

EARTH_KM = 6371.0088
#: Where a thing with no position is put: farther from every place than any radius reaches.
NOWHERE_KM = 1e5


def _cos(angle: Value) -> Value:
    return (angle + np.pi / 2).op("Sin")


def in_space(lat: Value, lon: Value) -> Value:
    """[3, places], in kilometres from the centre of the Earth."""
    north, east = (degrees.to(np.float64) * (np.pi / 180) for degrees in (lat, lon))
    across = _cos(north)
    points = (lat.graph.stack([across * _cos(east), across * east.op("Sin"), north.op("Sin")]) * EARTH_KM).real()
    return points.is_nan().where(NOWHERE_KM, points)


def squared_km(points: Value, others: Value) -> Value:
    """The squares of the straight lines between two sets of points that broadcast, flattened."""
    gap = (points - others).reshape(3, -1)
    # A matrix product sums three times as fast as ReduceSum does.
    return (gap.like(np.ones((1, 3))) @ (gap * gap)).reshape(-1)


def surface_km(squared: Value) -> Value:
    """The distance over the ground."""
    sine = (squared.to(np.float64).sqrt() / (2 * EARTH_KM)).at_most(1)
    # Asin has single precision only, so one step of Newton's method follows it.
    rough = sine.real().op("Asin").to(np.float64)
    half_angle = rough - (rough.op("Sin") - sine) / _cos(rough).at_least(1e-3)
    return (half_angle * (2 * EARTH_KM)).real()


def squared_from_surface(km: Value) -> Value:
    line = (km / (2 * EARTH_KM)).at_most(np.pi / 2).op("Sin") * (2 * EARTH_KM)
    return line * line
