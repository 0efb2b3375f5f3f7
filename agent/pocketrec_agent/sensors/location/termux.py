"""Android's position through Termux:API, by the cheapest means that is good enough."""

import contextlib
from typing import Any

from pocketrec_agent.sensing.reading import Reading
from pocketrec_agent.sensors.base import Sensor, UnavailableError
from pocketrec_agent.sensors.location import ASSUMED_ACCURACY_M, reading_of
from pocketrec_agent.sensors.programs import termux_json
from pocketrec_agent.sensors.wifi import LOCATION_PERMISSION
from pocketrec_shared.position import Fix, is_position

#: Each provider, and how long it may take. A request for a new fix has no time limit of its own.
PROVIDERS = {"network": 8.0, "gps": 15.0}
GOOD_ACCURACY_M, GOOD_AGE_S = 50.0, 30.0
MAX_AGE_S = 120.0


class TermuxLocation(Sensor):
    def read(self) -> Reading:
        # This one answers at once, so when it fails the app is at fault and asking further is of no use.
        last = termux_json("termux-location", "-p", "passive", "-r", "last", permission=LOCATION_PERMISSION)
        found = _usable(last)
        for provider, timeout_s in PROVIDERS.items():
            if any(one["accuracy_m"] <= GOOD_ACCURACY_M and one["age_s"] <= GOOD_AGE_S for one in found):
                break
            with contextlib.suppress(UnavailableError):
                found += _usable(termux_json("termux-location", "-p", provider, "-r", "once", timeout_s=timeout_s))
        if not found:
            raise UnavailableError("Android has no recent fix", LOCATION_PERMISSION)
        return min(found, key=lambda one: (one["age_s"] > GOOD_AGE_S, one["accuracy_m"]))


def _usable(answer: dict[str, Any]) -> list[Reading]:
    at, age_s = (answer.get("latitude", 0), answer.get("longitude", 0)), answer.get("elapsedMs", 0) / 1000
    if not is_position(*at) or age_s > MAX_AGE_S:
        return []
    # Termux writes 0 for a speed or an accuracy that the fix does not have.
    return [reading_of(Fix(at, answer.get("accuracy") or ASSUMED_ACCURACY_M, answer.get("speed") or None), age_s)]
