"""The screen's native resolution and its size."""

import math
import re
from pathlib import Path

from pocketrec_agent.sensing.reading import Reading
from pocketrec_agent.sensors.base import Sensor, UnavailableError
from pocketrec_agent.sensors.programs import dumpsys

DRM = Path("/sys/class/drm")


class Screen(Sensor):
    def read(self) -> Reading:
        for status in sorted(DRM.glob("card*-*/status")):
            mode = re.match(r"(\d+)x(\d+)", status.with_name("modes").read_text())
            if status.read_text().strip() == "connected" and mode:
                size_cm = status.with_name("edid").read_bytes()[21:23]
                # With one of the two bytes 0, the other is an aspect ratio. Projectors give neither.
                sized = len(size_cm) == 2 and all(size_cm)
                return _screen(mode[1], mode[2], math.hypot(*size_cm) / 2.54 if sized else None)
        raise UnavailableError("no screen is connected")


class AndroidScreen(Sensor):
    def read(self) -> Reading:
        pattern = r"DisplayDeviceInfo\{.*?(\d+) x (\d+),.*? ([\d.]+) x ([\d.]+) dpi"
        found = re.search(pattern, dumpsys("display"))
        if found is None:
            raise UnavailableError("dumpsys describes the display in an unknown way")
        width, height, width_dpi, height_dpi = map(float, found.groups())
        return _screen(found[1], found[2], math.hypot(width / width_dpi, height / height_dpi))


def _screen(width: str, height: str, diagonal_in: float | None) -> Reading:
    return {"width_px": int(width), "height_px": int(height), "diagonal_in": diagonal_in and round(diagonal_in, 1)}
