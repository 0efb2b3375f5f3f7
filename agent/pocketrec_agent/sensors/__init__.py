"""The registry of sensors. A sensor is one file with a `Sensor` subclass, one line here, and a fixture in the tests."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from shutil import which

from pocketrec_agent.sensing.settings import SensingSettings
from pocketrec_agent.sensors.base import Sensor, on_android


@dataclass(frozen=True)
class Entry:
    #: Whose privacy level it obeys, and the part of a reading that it goes into.
    topic: str
    #: `module:Class` in this package, imported only when it is used.
    code: str
    #: How many of the settings' intervals lie between two readings.
    every: float = 1
    android_code: str = ""


SENSORS = {
    "system": Entry("device", "system:System", 4),
    "battery": Entry("device", "battery:Battery", 4, "battery:TermuxBattery"),
    "screen": Entry("device", "screen:Screen", 20, "screen:AndroidScreen"),
    "interfaces": Entry("network", "interfaces:Interfaces", 2),
    "wifi": Entry("network", "wifi:Wifi", 2, "wifi:TermuxWifi"),
    "apps": Entry("apps", "apps.linux:LinuxApps", 2, "apps.android:AndroidApps"),
}
LOCATION_SOURCES = {
    "none": Entry("location", "location.fixed:Nowhere"),
    "fixed": Entry("location", "location.fixed:Fixed"),
    "gpsd": Entry("location", "location.gpsd:Gpsd"),
    "serial": Entry("location", "location.receiver:SerialReceiver"),
    "termux": Entry("location", "location.termux:TermuxLocation"),
    "gpx": Entry("location", "location.replay:GpxReplay"),
    "nmea": Entry("location", "location.replay:NmeaReplay"),
}
GPSD_CONTROL_SOCKET = Path("/run/gpsd.sock")


def location_source(settings: SensingSettings) -> str:
    if settings.location != "auto":
        return settings.source[0]
    if on_android() or which("termux-location"):
        return "termux"
    return "gpsd" if GPSD_CONTROL_SOCKET.exists() else "none"


def entries(settings: SensingSettings) -> dict[str, Entry]:
    return {"location": LOCATION_SOURCES[location_source(settings)]} | SENSORS


def create(entry: Entry, settings: SensingSettings) -> Sensor:
    module, name = (entry.android_code if entry.android_code and on_android() else entry.code).split(":")
    sensor: Sensor = getattr(import_module(f"{__name__}.{module}"), name)(settings)
    return sensor
