"""Plays a recorded track as if it were happening now, and stays at its last point."""

import math
import time
from abc import abstractmethod
from bisect import bisect_right
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from xml.etree import ElementTree

from pocketrec_agent.sensing.reading import Reading
from pocketrec_agent.sensing.settings import SensingError, SensingSettings
from pocketrec_agent.sensors.base import Sensor
from pocketrec_agent.sensors.location import ASSUMED_ACCURACY_M, RANGE_ERROR_M, no_fix, reading_of
from pocketrec_agent.sensors.location.nmea import epochs
from pocketrec_shared.places import DAY_S
from pocketrec_shared.position import Fix, is_position, speed_between

#: More than a day of a receiver's every second.
MAX_BYTES = 50 * 2**20
#: The longest step along the track. A machine that cannot keep up with a fast replay thus skips no stay.
MAX_INTERVALS = 4
#: A point's time in Unix seconds where the file has one, and its fix unless the receiver had none.
Point = tuple[float | None, Fix | None]


class Replay(Sensor):
    """Starts at the first fix. A point with no time, or an earlier one, comes a second after the one before it."""

    def __init__(self, settings: SensingSettings) -> None:
        super().__init__(settings)
        self.path = Path(settings.source[1]).expanduser()
        self.times_s: list[float] = []
        self.fixes: list[Fix | None] = []
        try:
            if not self.path.is_file() or self.path.stat().st_size > MAX_BYTES:
                raise SensingError(f"{self.path} is no file of up to {MAX_BYTES >> 20} MB")
            self._load()
        except OSError as error:
            raise SensingError(f"{self.path} cannot be read: {error.strerror}") from error
        self._read_s, self._played_s = time.monotonic(), 0.0

    @abstractmethod
    def points(self) -> Iterator[Point]: ...

    def read(self) -> Reading:
        if not self.fixes:
            raise no_fix()
        before_s, self._read_s = self._read_s, time.monotonic()
        step_s = (self._read_s - before_s) * self.settings.replay_speed
        self._played_s += min(step_s, MAX_INTERVALS * self.settings.interval_s)
        time_s = self.times_s[0] + self._played_s
        index = bisect_right(self.times_s, time_s) - 1
        fix, age_s = self.fixes[index], time_s - self.times_s[index]
        if fix is None:
            raise no_fix()
        if age_s > 60:  # Loggers write nothing while they lie still.
            fix = Fix(fix.at, fix.accuracy_m, 0.0)
        elif fix.speed_mps is None and index and (before := self.fixes[index - 1]):
            exact_before, exact = Fix(before.at, 0.0), Fix(fix.at, 0.0)
            speed_mps = speed_between(exact_before, exact, self.times_s[index] - self.times_s[index - 1])
            fix = Fix(fix.at, fix.accuracy_m, speed_mps)
        return reading_of(fix, age_s) | {"track_time_s": time_s}

    def _load(self) -> None:
        before_s = None
        for time_s, fix in self.points():
            if self.fixes:
                step_s = time_s - before_s if time_s is not None and before_s is not None else 0.0
                self.times_s.append(self.times_s[-1] + (step_s if step_s > 0 else 1.0))
            elif fix:
                self.times_s.append(time.time() if time_s is None else time_s)
            else:
                continue
            self.fixes.append(fix)
            before_s = time_s


class NmeaReplay(Replay):
    def points(self) -> Iterator[Point]:
        time_s = None
        with self.path.open(encoding="ascii", errors="replace") as lines:
            for epoch in epochs(lines):
                # A second without a date belongs to the day that puts it nearest to the second before it.
                near_s = time.time() if time_s is None else time_s
                time_s = epoch.time_s or near_s + math.remainder(epoch.second_of_day - near_s, DAY_S)
                yield time_s, epoch.fix
        if time_s is None:
            raise SensingError(f"{self.path} has no GGA, RMC or GLL sentence with a right checksum, in plain ASCII")


class GpxReplay(Replay):
    def points(self) -> Iterator[Point]:
        try:
            # XML forbids the blank lines that editors and templates leave before the declaration.
            root = ElementTree.fromstring(self.path.read_bytes().lstrip())
        except (ElementTree.ParseError, ValueError, LookupError) as error:
            raise SensingError(f"{self.path} is no GPX file: {error}") from error
        points = root.findall(".//{*}trkpt") or root.findall(".//{*}rtept") or root.findall("{*}wpt")
        if not points:
            raise SensingError(f"{self.path} has no track, route or waypoint")
        for number, point in enumerate(points, start=1):
            try:
                yield _gpx_point(point)
            except ValueError as error:
                raise SensingError(f"{self.path}, point {number}: {error}") from error


def _gpx_point(point: ElementTree.Element) -> Point:
    lat, lon = float(point.get("lat", "")), float(point.get("lon", ""))
    text = {child.tag.rpartition("}")[2]: (child.text or "").strip() for child in point}
    when = datetime.fromisoformat(text["time"]) if text.get("time") else None
    time_s = when.replace(tzinfo=when.tzinfo or UTC).timestamp() if when else None
    if text.get("fix") == "none" or (lat, lon) == (0, 0):
        return time_s, None
    if not is_position(lat, lon):
        raise ValueError(f"{lat},{lon} is no position")
    accuracy_m = float(text.get("hdop") or 0) * RANGE_ERROR_M
    return time_s, Fix((lat, lon), accuracy_m if 0 < accuracy_m < math.inf else ASSUMED_ACCURACY_M)
