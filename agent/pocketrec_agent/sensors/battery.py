"""The battery's charge, and whether the device is plugged in."""

import psutil

from pocketrec_agent.sensing.reading import Reading
from pocketrec_agent.sensors.base import Sensor, UnavailableError
from pocketrec_agent.sensors.programs import TERMUX_REMEDY, termux_json


class Battery(Sensor):
    def read(self) -> Reading:
        try:
            battery = psutil.sensors_battery()
        except FileNotFoundError:  # A kernel without the power supply class.
            battery = None
        if battery is None:
            raise UnavailableError("there is no battery")
        return {"percent": round(battery.percent), "plugged": battery.power_plugged}


class TermuxBattery(Sensor):
    def read(self) -> Reading:
        status = termux_json("termux-battery-status")
        if not status:
            raise UnavailableError("termux-battery-status gave an empty answer", TERMUX_REMEDY)
        percent = status.get("percentage")
        if percent is None and "level" in status and status.get("scale"):
            percent = round(100 * status["level"] / status["scale"])
        return {"percent": percent, "plugged": status["plugged"] != "UNPLUGGED" if "plugged" in status else None}
