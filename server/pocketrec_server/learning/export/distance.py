"""Distance in the graphs. Places are points in space, so nothing special happens at a pole or at longitude 180.

Sines are taken in double precision. In single, vector and scalar code round differently, and two items at one address
would be half a metre apart.
"""

import numpy as np

from pocketrec_server.learning.export.value import Value

EARTH_KM = 6371.0088
#: Where a thing with no position is put: farther from every place than any radius reaches.
NOWHERE_KM = 1e5


def in_space(lat: Value, lon: Value, nowhere_km: float = NOWHERE_KM) -> Value:
    """[3, places], in kilometres from the centre of the Earth."""
    g = lat.graph
    angles = g.concat([lat, lon, lat, lon]).reshape(4, -1).to(np.float64) * (np.pi / 180)
    sin_lat, sin_lon, cos_lat, cos_lon = (
        (angles + np.array([[0], [0], [np.pi / 2], [np.pi / 2]])).op("Sin").split(1, 1, 1, 1)
    )
    points = (g.concat([cos_lat * cos_lon, cos_lat * sin_lon, sin_lat]) * EARTH_KM).real()
    return points.is_nan().where(nowhere_km, points)


def squared_km(gap: Value) -> Value:
    """[any]: the squares of the straight lines between points, from their differences as [3, any]."""
    # A matrix product sums three times as fast as ReduceSum does.
    return [1, 1, 1] @ (gap * gap)


def surface_km(squared: Value) -> Value:
    """The distance over the ground. It is NaN where one end is nowhere."""
    # A few metres more than the Earth's, or rounding would put the far side of it nowhere too.
    diameter_km = 2 * EARTH_KM + 0.004
    return (squared.sqrt() / diameter_km).op("Asin") * diameter_km


def squared_from_surface(km: Value) -> Value:
    line = (km / (2 * EARTH_KM)).at_most(np.pi / 2).op("Sin") * (2 * EARTH_KM)
    return line * line
