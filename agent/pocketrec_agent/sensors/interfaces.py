"""Network interfaces with their type, state and addresses, and the one in use."""

import contextlib
import socket
from pathlib import Path

import psutil

from pocketrec_agent.sensing.reading import Reading
from pocketrec_agent.sensors.base import Sensor, UnavailableError

NET = Path("/sys/class/net")
ROUTES = Path("/proc/net/route")
PHYSICAL = ("ethernet", "wifi", "cellular")
PREFIXES = {
    "loopback": ("lo",),
    "wifi": ("wl",),
    "cellular": ("ww", "rmnet", "ccmni", "ppp"),
    "vpn": ("tun", "tap", "wg", "tailscale", "utun"),
    "ethernet": ("eth", "en", "usb"),
}
#: Android gives ordinary apps the second in place of any real address.
NO_MAC = ("00:00:00:00:00:00", "02:00:00:00:00:00")


class Interfaces(Sensor):
    def read(self) -> Reading:
        try:
            addresses = psutil.net_if_addrs()
        except PermissionError:
            raise UnavailableError("the system forbids listing network interfaces") from None
        up: dict[str, bool] = {}
        with contextlib.suppress(OSError):  # Android 10 and later forbid it.
            up = {name: stats.isup for name, stats in psutil.net_if_stats().items()}
        interfaces: list[Reading] = []
        for name, found in sorted(addresses.items()):
            ips = [one.address for family in (socket.AF_INET, socket.AF_INET6) for one in found if one.family == family]
            ip = next((ip for ip in ips if not ip.startswith(("fe80:", "169.254."))), None)
            mac = next((one.address for one in found if one.family == psutil.AF_LINK), None)
            state = "up" if up.get(name, ip is not None) else "down"
            interfaces.append(
                {"name": name, "type": _type(name), "state": state, "ip": ip, "mac": None if mac in NO_MAC else mac}
            )
        return _in_use(interfaces) | {"interfaces": interfaces}


def _type(name: str) -> str:
    with contextlib.suppress(OSError):
        if (NET / name / "wireless").exists():
            return "wifi"
    return next((kind for kind, prefixes in PREFIXES.items() if name.startswith(prefixes)), "virtual")


def _in_use(interfaces: list[Reading]) -> Reading:
    """The physical interface with the best default route, even when a VPN runs over it."""
    metrics: dict[str, int] = {}
    with contextlib.suppress(OSError):
        rows = [line.split() for line in ROUTES.read_text().splitlines()[1:]]
        metrics = {row[0]: int(row[6]) for row in reversed(rows) if row[1] == "00000000"}
    candidates = sorted(
        (one for one in interfaces if one["type"] in PHYSICAL or one["name"] in metrics),
        key=lambda one: (
            one["type"] not in PHYSICAL,
            metrics.get(one["name"], 2**32),
            one["type"] == "cellular",
        ),
    )
    for one in candidates:
        if one["state"] == "up" and one["ip"]:
            return {"type": one["type"], "ip": one["ip"], "mac": one["mac"]}
    return {"type": "offline", "ip": None, "mac": next((one["mac"] for one in candidates), None)}
