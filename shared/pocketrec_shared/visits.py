"""When a stay counts as a visit to a place of the catalogue."""

from typing import TYPE_CHECKING

from pocketrec_shared.places import HOME, HOUR_S, WORK
from pocketrec_shared.position import METRES_PER_DEGREE, distance_m
from pocketrec_shared.whereabouts import Stay

if TYPE_CHECKING:
    from numpy import floating
    from numpy.typing import NDArray

#: Longer than a wait at a tram stop or a red light.
MIN_DWELL_S = 10 * 60
#: Two fixes may be two trams past one corner.
MIN_FIXES = 3
MAX_ACCURACY_M = 50.0
MAX_DISTANCE_M = 40.0
#: By how much the nearest item must beat the next. Between two doors, no guess is made.
MARGIN_M = 10.0


def may_be_a_visit(stay: Stay, label: str | None) -> bool:
    """What the stay alone tells, with no catalogue."""
    if stay.visited or stay.centre is None or stay.centre.accuracy_m > MAX_ACCURACY_M:
        return False
    lived_in = label in (HOME, WORK) or (stay.place is not None and stay.place.night_s > 4 * HOUR_S)
    return stay.dwell_s >= MIN_DWELL_S and stay.fixes >= MIN_FIXES and not lived_in


def claim_visit(stay: Stay, label: str | None, lat: "NDArray[floating]", lon: "NDArray[floating]") -> int | None:
    """The index of the item visited, at most once for a stay. `lat` and `lon` are NaN for items with no position."""
    centre = stay.centre
    if centre is None or not may_be_a_visit(stay, label):
        return None
    (band,) = (abs(lat - centre.at[0]) <= (MAX_DISTANCE_M + MARGIN_M) / METRES_PER_DEGREE).nonzero()
    ranked = sorted((distance_m(centre.at, (float(lat[index]), float(lon[index]))), int(index)) for index in band)
    if not ranked or ranked[0][0] > MAX_DISTANCE_M or (ranked[1:] and ranked[1][0] - ranked[0][0] < MARGIN_M):
        return None
    stay.visited = True
    return ranked[0][1]
