"""Sources of positions. Each gives the same reading, and none gives 0,0 for "no fix"."""

from pocketrec_agent.sensing.reading import Reading
from pocketrec_agent.sensors.base import UnavailableError
from pocketrec_shared.position import Fix

#: For a source that says nothing of its error: a consumer receiver's, in a town.
ASSUMED_ACCURACY_M = 30.0
#: What gpsd multiplies the horizontal dilution of precision by, without and with differential correction.
RANGE_ERROR_M, CORRECTED_RANGE_ERROR_M = 19.0, 4.75


def no_fix() -> UnavailableError:
    return UnavailableError("the receiver has no fix", "give its antenna a view of the sky, and a few minutes")


def reading_of(fix: Fix, age_s: float = 0.0) -> Reading:
    return {
        "lat": fix.at[0],
        "lon": fix.at[1],
        "accuracy_m": round(fix.accuracy_m, 1),
        "age_s": round(age_s, 1),
        "speed_mps": None if fix.speed_mps is None else round(fix.speed_mps, 2),
    }
