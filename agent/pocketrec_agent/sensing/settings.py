"""The `[sensing]` section of the agent's settings."""

import math
import re
import time
from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from pocketrec_shared.errors import PocketRecError
from pocketrec_shared.position import LatLon, is_position

SOURCES = "auto, none, fixed:LAT,LON, gpsd[:HOST:PORT], serial:DEVICE[@BAUD], termux, gpx:PATH or nmea:PATH"
_SOURCE = re.compile(r"auto|none|termux|gpsd(:[^:]+(:\d{1,5})?)?|serial:[^@]+(@\d+)?|(fixed|gpx|nmea):.+")


class SensingError(PocketRecError):
    """A sensing setting, privacy choice or track file that cannot be used."""


@dataclass(frozen=True)
class SensingSettings:
    location: str = "auto"
    #: Between fixes while moving on mains power. Other sensors, and a still or unplugged device, wait multiples of it.
    interval_s: float = 30.0
    device_class: str = ""
    #: An IANA name. Empty means the operator's choice for this device, or else the system's.
    timezone: str = ""
    replay_speed: float = 1.0
    #: How often to see whether the top of the list has changed, and to show it if so. 0 shows no notifications.
    notify_every_s: float = 0.0
    #: On Linux, watch only this process's descendants. 0 watches all of the user's processes.
    apps_under_pid: int = 0

    def __post_init__(self) -> None:
        kind, argument = self.source
        if not _SOURCE.fullmatch(self.location):
            raise SensingError(f"{self.location!r} is no source of positions: use {SOURCES}")
        if kind == "fixed":
            parse_position(argument)
        if not (0 < self.interval_s < math.inf and 0 < self.replay_speed < math.inf and self.notify_every_s >= 0):
            raise SensingError("interval_s and replay_speed must be above 0, and notify_every_s 0 or more")
        try:
            self.utc_offset_s(0)
        except (LookupError, OSError, ValueError) as error:
            raise SensingError(f"{self.timezone!r} is no time zone: give a name such as Europe/Helsinki") from error

    def utc_offset_s(self, time_s: float) -> int:
        return utc_offset_s(time_s, self.timezone)

    @property
    def source(self) -> tuple[str, str]:
        """`nmea:drive.log` is `("nmea", "drive.log")`."""
        kind, _, argument = self.location.partition(":")
        return kind, argument

    @property
    def replays(self) -> bool:
        return self.source[0] in ("gpx", "nmea")

    @property
    def fixed_at(self) -> LatLon | None:
        kind, argument = self.source
        return parse_position(argument) if kind == "fixed" else None


def utc_offset_s(time_s: float, zone: str) -> int:
    """An empty zone is the system's."""
    if not zone:
        return time.localtime(time_s).tm_gmtoff
    return int((datetime.fromtimestamp(time_s, ZoneInfo(zone)).utcoffset() or timedelta()).total_seconds())


def parse_position(text: str) -> LatLon:
    try:
        lat, lon = map(float, text.split(","))
    except ValueError:
        lat = lon = math.nan
    if not is_position(lat, lon):
        raise SensingError(f"{text!r} is no position: write latitude,longitude in degrees, such as 60.170,24.941")
    return lat, lon
