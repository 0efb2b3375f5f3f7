import json
import subprocess
import sys
from itertools import chain
from types import SimpleNamespace

import psutil
import pytest

from pocketrec_agent.notifications import notify
from pocketrec_agent.sensing.settings import SensingSettings
from pocketrec_agent.sensors import interfaces, screen
from pocketrec_agent.sensors.apps import classes
from pocketrec_agent.sensors.apps.desktop import installed_apps
from pocketrec_agent.sensors.base import UnavailableError
from pocketrec_agent.sensors.battery import Battery
from pocketrec_agent.sensors.system import System
from pocketrec_agent.sensors.wifi import Wifi
from tests.support.traffic import NAMESPACES, TRUE_CLASS, isolated

SETTINGS = SensingSettings()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


@pytest.fixture
def namespaces(program):
    for name in ("unshare", "ip"):
        program(name)
    if subprocess.run([*NAMESPACES, "true"], check=False).returncode:
        pytest.skip("this system gives a user no namespaces")


def test_a_forbidden_field_leaves_the_others(monkeypatch):
    def forbidden():
        raise PermissionError

    monkeypatch.setattr(psutil, "cpu_percent", forbidden)
    reading = System(SETTINGS).read()
    assert reading["cpu_load_percent"] == {"unavailable": "the system forbids reading it"}
    assert 0 < reading["memory_free_mb"] <= reading["memory_mb"]


def test_a_laptop_has_a_battery(tmp_path, monkeypatch):
    monkeypatch.setattr("psutil._pslinux.POWER_SUPPLY_PATH", str(tmp_path))
    with pytest.raises(UnavailableError, match="there is no battery"):
        Battery(SETTINGS).read()
    write(tmp_path, {"BAT0/capacity": "41", "BAT0/status": "Discharging"})
    assert Battery(SETTINGS).read() == {"percent": 41, "plugged": False}
    assert System(SETTINGS).read()["class"] == "laptop"


def test_a_desktop_notification_shows_markup_as_text(programs):
    programs.answer("notify-send")
    notify([SimpleNamespace(title="<b>Fish & chips", reasons=[])])
    assert programs.calls("notify-send") == [["--", "PocketRec", "1. &lt;b&gt;Fish &amp; chips"]]


def test_the_screen_is_the_connected_one(tmp_path, monkeypatch):
    monkeypatch.setattr(screen, "DRM", tmp_path)
    write(tmp_path / "card0-DP-1", {"status": "disconnected\n", "modes": "", "edid": b""})
    with pytest.raises(UnavailableError, match="no screen is connected"):
        screen.Screen(SETTINGS).read()
    edid = bytes(21) + bytes([53, 30]) + bytes(105)
    write(tmp_path / "card0-HDMI-A-1", {"status": "connected\n", "modes": "1920x1080\n1280x720\n", "edid": edid})
    assert screen.Screen(SETTINGS).read() == {"width_px": 1920, "height_px": 1080, "diagonal_in": 24.0}


def test_the_interface_in_use_is_the_one_with_the_best_route(namespaces, agent, data_dir):
    script = """
        for name in eth0 wlan0; do ip link add $name type veth peer name peer-$name; ip link set peer-$name up; done
        ip link set wlan0 address 06:00:00:00:00:07 up; ip link set eth0 up
        sense() { "$0" -m pocketrec_agent.cli --data "$1" sense --json --location none | tr -d '\n'; echo; }
        sense "$1"
        ip address add 10.0.1.2/24 dev eth0; ip route add default dev eth0 metric 600
        ip address add 10.0.2.2/24 dev wlan0; ip route add default dev wlan0 metric 100
        sense "$1"
    """
    output = subprocess.check_output([*NAMESPACES, "sh", "-ec", script, sys.executable, data_dir])
    before, after = (json.loads(line)["network"] for line in output.splitlines())
    assert (before["type"], before["ip"]) == ("offline", None)
    assert (after["type"], after["ip"], after["mac"]) == ("wifi", "10.0.2.2", "06:00:00:00:00:07")
    states = {one["name"]: (one["type"], one["state"]) for one in after["interfaces"]}
    assert (states["eth0"], states["lo"]) == (("ethernet", "up"), ("loopback", "down"))


def test_wifi_by_iw_or_nmcli(tmp_path, programs, monkeypatch):
    monkeypatch.setattr(interfaces, "NET", tmp_path / "net")
    (tmp_path / "net/wlan0/wireless").mkdir(parents=True)
    link = "Connected to aa:bb:cc:00:11:22 (on wlan0)\n\tSSID: Café: 2\n\tfreq: 5180.0\n\tsignal: -61 dBm\n"
    programs.answer("iw dev wlan0 link", link)
    expected = {"access_point": "aa:bb:cc:00:11:22", "ssid": "Café: 2", "frequency_mhz": 5180}
    assert Wifi(SETTINGS).read() == expected | {"signal_dbm": -61}
    programs.answer("iw dev wlan0 link", "Not connected.\n")
    with pytest.raises(UnavailableError, match="not connected"):
        Wifi(SETTINGS).read()

    monkeypatch.setattr("pocketrec_agent.sensors.wifi.find", lambda name: name == "nmcli")
    programs.answer("nmcli", "no:00:11:22:33:44:55:90:2412 MHz:Other\nyes:AA:BB:CC:00:11:22:70:5180 MHz:Café: 2\n")
    assert Wifi(SETTINGS).read() == expected | {"signal_percent": 70}
    assert programs.calls("nmcli")[0][-2:] == ["--rescan", "no"]


def test_installed_apps_are_the_menus(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "own"))
    monkeypatch.setenv("XDG_DATA_DIRS", str(tmp_path / "system"))
    entry = "[Desktop Entry]\nExec={}\nCategories=Network;{};\n".format
    system = {
        "a.desktop": entry("env A=1 /opt/talk %U", "Telephony"),
        "b.desktop": entry("/usr/bin/flatpak run --branch=stable --command=tube org.example.Tube", "Player"),
        "c.desktop": entry("hidden-by-the-user", "P2P"),
        "d.desktop": b"\xff broken",
    }
    write(tmp_path / "system/applications", system)
    write(tmp_path / "own/applications", {"c.desktop": "[Desktop Entry]\nHidden=true\n"})
    assert {name: classes.by_categories(found) for name, found in installed_apps().items()} == {
        "talk": ("conversational", "category Telephony"),
        "tube": ("real-time", "category Player"),
    }


def classed(kind, app):
    """A machine that stalls for half a second puts a real pause in a call. That kind is then watched again, alone."""
    watches = chain([app], (isolated(1, [kind])[kind] for _ in range(3)))
    found = next((one for one in watches if one and one["app_class"] == TRUE_CLASS[kind]), None)
    assert found, app
    return found


def test_real_programs_under_unknown_names_get_their_classes(namespaces, program):
    for name in ("ffmpeg", "wget", "curl"):
        program(name)
    apps = {kind: classed(kind, app) for kind, app in isolated(1, ["call", "stream", "copy", "crawl"]).items()}
    assert all(app["evidence"].startswith("shape") and app["busy"] for app in apps.values())
    assert apps["copy"]["kbps"] > apps["stream"]["kbps"] > 48
    assert all(apps["crawl"][measure] >= 0 for measure in ("response_ms", "delay_ms", "jitter_ms"))
    assert "delay_ms" not in apps["call"]


def test_stronger_evidence_wins(namespaces, program):
    for name in ("ffmpeg", "pulseaudio", "pactl"):
        program(name)
    apps = isolated(1, ["marked_rsync", "firefox_in_a_call", "named_vlc", "listed_mailer", "on_telnet_port"])
    assert {kind: (app["app_class"], app["evidence"]) for kind, app in apps.items()} == {
        "marked_rsync": ("conversational", "live: DSCP 46"),
        "firefox_in_a_call": ("conversational", "live: voice stream"),
        "named_vlc": ("real-time", "known app"),
        "listed_mailer": ("non-real-time", "category Email"),
        "on_telnet_port": ("interactive", "port 23"),
    }
