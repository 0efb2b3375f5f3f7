import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from pocketrec_agent.errors import AgentError
from pocketrec_agent.notifications import notify
from pocketrec_agent.sensing.settings import SensingSettings
from pocketrec_agent.sensors import create, entries, programs
from pocketrec_agent.sensors.base import UnavailableError
from tests.support.fleet import wait_until

DENIED = "Permission Denial: can't dump UsageStatsService from pid=1, uid=10200 due to missing android.permission.DUMP"
FIX = {"latitude": 1.5, "longitude": 2.5, "accuracy": 8.0, "speed": 3.0, "elapsedMs": 20}


def sensor(name):
    return create(entries(SensingSettings())[name], SensingSettings())


def test_a_phone_where_all_is_well(phone, agent):
    sensed = json.loads(agent("sense", "--json"))
    location, device = sensed["location"], sensed["device"]
    assert (location["lat"], location["accuracy_m"], location["age_s"], location["speed_mps"]) == (60.17, 12, 4, None)
    assert phone.calls("termux-location") == [["-p", "passive", "-r", "last"]]
    assert (device["class"], device["battery"]) == ("phone", {"percent": 64, "plugged": False})
    assert device["screen"] == {"width_px": 1080, "height_px": 2400, "diagonal_in": 6.4}
    assert sensed["network"]["wifi"]["access_point"] == "aa:bb:cc:00:11:22"
    assert [(app["name"], app["app_class"], app["evidence"]) for app in sensed["apps"]["active"]] == [
        ("com.whatsapp", "conversational", "live: voice stream")
    ]
    assert sensed["apps"]["classes"]["interactive"] == {"installed": 2, "active": 0}


@pytest.mark.parametrize("last", ["", {"API_ERROR": "none"}, FIX | {"elapsedMs": 9e5}, FIX | {"accuracy": 900}])
def test_a_poor_last_fix_leads_to_the_network_and_then_to_gps(phone, monkeypatch, last):
    monkeypatch.setattr("pocketrec_agent.sensors.location.termux.PROVIDERS", {"network": 0.3, "gps": 5})
    phone.answer("termux-location -p passive", last)
    phone.answer("termux-location -p network", phone.HANG)
    phone.answer("termux-location -p gps", FIX | {"latitude": 7.0})
    assert sensor("location").read()["lat"] == 7


@pytest.mark.parametrize(
    ("name", "command"),
    [("location", "termux-location"), ("battery", "termux-battery-status"), ("wifi", "termux-wifi-connectioninfo")],
)
@pytest.mark.parametrize("answer", ["", {"API_ERROR": "failed"}, {"error": "grant it"}, "<html>", "[1]"])
def test_every_failure_of_termux_api_has_a_cause(phone, name, command, answer):
    phone.answer(command, answer)
    with pytest.raises(UnavailableError) as raised:
        sensor(name).read()
    assert raised.value.reading["remedy"]
    assert (raised.value.retry_s > 3600) == (answer == {"error": "grant it"})


def test_a_helper_that_hangs_is_killed_with_its_children(phone):
    phone.answer("termux-battery-status", phone.HANG)

    def hung_with_a_child():
        with pytest.raises(UnavailableError, match=r"gave no answer in 0\.5 s: install the Termux:API app"):
            programs.termux_json("termux-battery-status", timeout_s=0.5)
        return phone.children()

    wait_until(hung_with_a_child)
    wait_until(lambda: all(map(has_ended, phone.children())))


def test_sense_does_not_wait_for_a_hang_and_leaves_nothing_behind(phone, data_dir):
    phone.answer("dumpsys usagestats", phone.HANG)
    command = [sys.executable, "-m", "pocketrec_agent.cli", "--data", data_dir, "sense", "--json", "--wait", "2"]

    def others_answered():
        """On a busy machine they may miss the two seconds as well."""
        sensed = json.loads(subprocess.check_output(command))
        assert sensed["apps"]["unavailable"] == "it gave no answer in 2 s"
        return sensed["location"]["lat"] == 60.17 and phone.children()

    wait_until(others_answered)
    wait_until(lambda: all(map(has_ended, phone.children())))


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_battery_without_a_percentage(phone):
    phone.answer("termux-battery-status", {"plugged": "PLUGGED_USB", "level": 50, "scale": 200})
    assert sensor("battery").read() == {"percent": 25, "plugged": True}


def test_traffic_shows_an_app_in_the_background_on_older_android_too(phone):
    table = "mAppUidStatsMap:\nuid rxBytes rxPackets txBytes txPackets\n10104 {} 1 0 1\n".format
    phone.answer("dumpsys netstats", "Active interfaces:")
    phone.answer("dumpsys audio", "Can't find service: audio")
    phone.answer("dumpsys netd", table(0))
    apps = sensor("apps")
    assert [(app["name"], app["app_class"]) for app in apps.read()["active"]] == [("com.whatsapp", "interactive")]
    phone.answer("dumpsys netd", table(10**7))
    phone.answer("dumpsys usagestats", 'user=0\n time="x" type=SCREEN_NON_INTERACTIVE package=android')
    (upload,) = apps.read()["active"]
    assert (upload["name"], upload["app_class"], upload["open"]) == ("com.nextcloud.client", "non-real-time", False)
    assert upload["kbps"] > 1000


def test_doctor_names_each_permission_and_its_remedy(phone, agent):
    phone.answer("dumpsys usagestats", DENIED)
    phone.answer("termux-location", {"error": "Please grant the following permission to use this command"})
    phone.answer("termux-wifi-connectioninfo", {"bssid": "02:00:00:00:00:00", "supplicant_state": "COMPLETED"})
    found = {finding["check"]: finding for finding in json.loads(agent("doctor", "--json"))}
    assert "pm grant com.termux android.permission.DUMP" in found["apps"]["remedy"]
    assert "all the time" in found["location"]["remedy"] == found["wifi: access_point"]["remedy"]
    assert "join" in found["joined"]["remedy"]
    assert found["battery"] == {"check": "battery", "state": "ok", "remedy": None}
    assert "to mend it: once, from a computer" in agent("doctor")


def test_a_title_in_a_notification_stays_text(phone):
    listing = [SimpleNamespace(title="$(touch x); --action\n`y`", reasons=["near you"])]
    notify(listing)
    (arguments,) = phone.calls("termux-notification")
    assert arguments[-2:] == ["--content", "1. $(touch x); --action `y` · near you"]
    assert "--action" not in arguments
    phone.answer("termux-notification", {"error": "no permission"})
    with pytest.raises(AgentError, match="no permission"):
        notify(listing)


def test_the_install_script_sets_up_a_service_that_starts_at_boot(tmp_path, phone):
    home, prefix = tmp_path / "home", tmp_path / "usr"
    for folder in ("bin", "etc/profile.d"):
        (prefix / folder).mkdir(parents=True)
    (prefix / "bin/sh").symlink_to("/bin/sh")
    (prefix / "etc/profile.d/start-services.sh").write_text("service-daemon start\n")
    for name in ("pkg", "python", "pocketrec-agent", "sv", "service-daemon", "termux-wake-lock"):
        phone.answer(name)
    (home / ".local/share/pocketrec-venv").mkdir(parents=True)
    (home / ".local/share/pocketrec-venv/bin").symlink_to(phone.folder)
    script = Path(__file__).parents[2] / "deploy/termux-install.sh"
    env = os.environ | {"HOME": str(home), "PREFIX": str(prefix)}

    subprocess.run(["sh", script, "--token", "a token"], env=env, check=True)
    assert {"python-onnxruntime", "python-psutil", "termux-api"} <= set(phone.calls("pkg")[0])
    assert (phone.calls("service-daemon"), phone.calls("termux-wake-lock")) == ([["start"]], [])
    subprocess.run([prefix / "var/service/pocketrec/run"], env=env, check=True)
    assert phone.calls("pocketrec-agent") == [["join", "a token"], ["doctor"], ["run"]]

    subprocess.run(["sh", script, "--wake-lock"], env=env, check=True)
    subprocess.run([home / ".termux/boot/pocketrec"], env=env, check=True)
    assert len(phone.calls("termux-wake-lock")) == 2
