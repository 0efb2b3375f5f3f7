"""When a stay counts as a visit to a place of the catalogue."""

import numpy as np
from numpy.typing import NDArray

from pocketrec_shared.places import HOME, HOUR_S, WORK
from pocketrec_shared.position import METRES_PER_DEGREE, distance_m
from pocketrec_shared.whereabouts import Stay

#: Longer than a wait at a tram stop or a red light.
MIN_DWELL_S = 10 * 60
#: Two fixes may be two trams past one corner.
MIN_FIXES = 3
MAX_ACCURACY_M = 50.0
MAX_DISTANCE_M = 40.0
#: By how much the nearest item must beat the next. Between two doors, no guess is made.
MARGIN_M = 10.0


def claim_visit(stay: Stay, label: str | None, lat: NDArray[np.floating], lon: NDArray[np.floating]) -> int | None:
    """The index of the item visited, at most once for a stay. `lat` and `lon` are NaN for items with no position."""
    centre = stay.centre
    if stay.visited or centre is None or centre.accuracy_m > MAX_ACCURACY_M:
        return None
    lived_in = label in (HOME, WORK) or (stay.place is not None and stay.place.night_s > 4 * HOUR_S)
    if stay.dwell_s < MIN_DWELL_S or stay.fixes < MIN_FIXES or lived_in:
        return None
    band = np.flatnonzero(np.abs(lat - centre.at[0]) <= (MAX_DISTANCE_M + MARGIN_M) / METRES_PER_DEGREE)
    ranked = sorted((distance_m(centre.at, (float(lat[index]), float(lon[index]))), int(index)) for index in band)
    if not ranked or ranked[0][0] > MAX_DISTANCE_M or (ranked[1:] and ranked[1][0] - ranked[0][0] < MARGIN_M):
        return None
    stay.visited = True
    return ranked[0][1]
