"""The access point that the device is connected to. Nothing here starts a scan."""

import re

from pocketrec_agent.sensing.reading import Reading
from pocketrec_agent.sensors import interfaces
from pocketrec_agent.sensors.base import Sensor, UnavailableError
from pocketrec_agent.sensors.programs import TERMUX_REMEDY, find, run, termux_json

NOT_CONNECTED = "Wi-Fi is not connected"
LOCATION_PERMISSION = "in Android's settings, turn location on and let Termux:API use it all the time"


class Wifi(Sensor):
    def read(self) -> Reading:
        cards = sorted(path.parent.name for path in interfaces.NET.glob("*/wireless"))
        if not cards:
            raise UnavailableError("there is no Wi-Fi card")
        read_card = _nmcli if find("nmcli") and not find("iw") else _iw
        for card in cards:
            if connection := read_card(card):
                return connection
        raise UnavailableError(NOT_CONNECTED)


class TermuxWifi(Sensor):
    def read(self) -> Reading:
        info = termux_json("termux-wifi-connectioninfo", permission=LOCATION_PERMISSION)
        if not info:
            raise UnavailableError("termux-wifi-connectioninfo gave an empty answer", TERMUX_REMEDY)
        if info.get("supplicant_state") != "COMPLETED":
            raise UnavailableError(NOT_CONNECTED)
        hidden = UnavailableError("Android hides it without the location permission", LOCATION_PERMISSION).reading
        return {
            "access_point": hidden if info.get("bssid") in (None, *interfaces.NO_MAC) else info["bssid"].lower(),
            "ssid": None if info.get("ssid") == "<unknown ssid>" else info.get("ssid"),
            "signal_dbm": info.get("rssi"),
            "frequency_mhz": info.get("frequency_mhz"),
            "ip": info.get("ip"),
        }


def _iw(card: str) -> Reading | None:
    output = run("iw", "dev", card, "link", remedy="install it, as with: sudo apt install iw")
    connected = re.match(r"Connected to ([0-9a-f:]{17})", output)
    if connected is None:
        return None
    fields = dict(re.findall(r"^\s+([\w ]+): (.*)$", output, re.MULTILINE))
    return {
        "access_point": connected[1],
        "ssid": fields.get("SSID"),
        "signal_dbm": _number(fields.get("signal", "")),
        "frequency_mhz": _number(fields.get("freq", "")),
    }


def _nmcli(card: str) -> Reading | None:
    fields = ("--terse", "--escape", "no", "--fields", "ACTIVE,BSSID,SIGNAL,FREQ,SSID")
    output = run("nmcli", *fields, "device", "wifi", "list", "ifname", card, "--rescan", "no")
    active = re.search(r"^yes:([0-9A-F:]{17}):(\d+):(\d+) MHz:(.*)$", output, re.MULTILINE)
    if active is None:
        return None
    return {
        "access_point": active[1].lower(),
        "ssid": active[4],
        "signal_percent": int(active[2]),
        "frequency_mhz": int(active[3]),
    }


def _number(text: str) -> int | None:
    found = re.match(r"-?\d+", text)
    return int(found[0]) if found else None
