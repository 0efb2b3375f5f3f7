import json
import subprocess
import sys
import threading
import time
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from pocketrec_agent.moments import stated_moment
from pocketrec_agent.sensing.current import situation_in
from pocketrec_agent.sensing.monitor import Monitor
from pocketrec_agent.sensing.reading import Link
from pocketrec_agent.sensing.settings import SensingSettings
from pocketrec_agent.sensing.state import Now
from pocketrec_agent.sensors.battery import TermuxBattery
from pocketrec_agent.sensors.screen import AndroidScreen
from pocketrec_shared.actions import Action
from pocketrec_shared.position import distance_m
from pocketrec_shared.privacy import rounded
from pocketrec_shared.ranking.query import Moment
from tests.support.fleet import wait_until
from tests.support.sensing import HOME_AT, MONDAY_S, journey, moved, write_gpx

CAFE, END = moved(HOME_AT, 2000), moved(HOME_AT, 4000)
CATALOGUE = SimpleNamespace(lat=np.array([CAFE[0]]), lon=np.array([CAFE[1]]), id=lambda _: "cafe")
FIXED = SensingSettings("fixed:60.17012,24.94034", interval_s=0.05)


class Service:
    """Polls a monitor as the service does, and keeps what it hands over."""

    def __init__(self, monitor):
        self.monitor, self.samples, self.visits, self.latest = monitor, [], [], {}

    def until(self, condition):
        def poll():
            sensed = self.monitor.poll(Link(12.0, 1.0, 5000.0), lambda: CATALOGUE)
            self.samples += sensed.samples
            self.visits += sensed.visits
            self.latest |= {sample.sensor: sample.data for sample in sensed.samples}
            return condition()

        return wait_until(poll)

    def sent(self, *topics):
        self.until(lambda: all(topic in self.latest for topic in topics))
        return self.latest


@pytest.fixture
def start(data_dir, state):
    started = []

    def start(settings, kiosk=False):
        started.append(Monitor(data_dir, settings, kiosk=kiosk))
        return Service(started[-1])

    yield start
    for monitor in started:
        monitor.close()


def current_moment(data_dir, settings):
    return stated_moment(situation_in(data_dir, settings))


def test_by_default_nothing_that_names_the_person_leaves(phone, start, data_dir):
    settings = SensingSettings(interval_s=0.05)
    service = start(settings)
    sent = service.sent("device", "network", "apps")
    service.until(lambda: current_moment(data_dir, settings).at)
    text = json.dumps([sample.data for sample in service.samples])
    assert not [word for word in ("60.1", "24.9", "aa:bb", "Kitchen", "192.168", "127.0", "whatsapp") if word in text]
    assert sent["network"]["wifi"]["access_point"].startswith("hash:")
    assert sent["network"]["link"] == {"delay_ms": 12, "jitter_ms": 1, "kbps": 5000}
    assert sent["apps"]["classes"]["conversational"]["active"] == 1
    assert service.visits == []

    moment = current_moment(data_dir, settings)
    assert (moment.at, moment.context["device"], moment.context["app_class"]) == (HOME_AT, "phone", "conversational")
    assert situation_in(data_dir, settings).outgoing(moment, kiosk=False).at is None


def test_hashes_last_but_differ_between_devices(phone, start, state):
    def access_point():
        return start(FIXED).sent("network")["network"]["wifi"]["access_point"]

    first = access_point()
    assert access_point() == first
    (state.folder / "hash.key").unlink()
    assert access_point() != first


def test_a_kiosk_tells_its_addresses_and_its_rounded_position(phone, start):
    sent = start(FIXED, kiosk=True).sent("location", "network", "device")
    assert (sent["location"]["lat"], sent["location"]["lon"]) == rounded(FIXED.fixed_at)
    assert (sent["network"]["wifi"]["ip"], sent["device"]["class"]) == ("192.168.1.23", "kiosk")


def test_a_running_service_follows_the_commands(phone, start, agent, data_dir):
    service = start(FIXED)
    assert service.sent("location", "device", "network", "apps")["location"] == {"activity": "still"}

    agent("places", "label", "Work", "--at", "60.17,24.94")
    service.until(lambda: service.latest["location"].get("lat") == 60.17)
    assert service.latest["location"]["place"] == current_moment(data_dir, FIXED).context["place"] == "work"

    agent("places", "label", "home", "--number", "1")
    service.until(lambda: service.latest["location"] == {"place": "home"})

    agent("privacy", "add-zone", "block", "--at", "60.17,24.94")
    service.until(lambda: service.latest["location"] == {})
    assert "wifi" not in service.latest["network"]
    assert situation_in(data_dir, FIXED).outgoing(Moment(context={"place": "home"}), kiosk=False).context == {}

    agent("apps", "set", "COM.whatsapp", "real-time")
    agent("privacy", "set", "apps", "exact")
    (visit,) = service.until(lambda: service.visits)
    assert (visit.feedback.item, visit.outgoing.context["app_class"]) == ("app:com.whatsapp", "real-time")
    assert service.latest["apps"]["active"][0]["evidence"] == "your override"

    agent("privacy", "set", "device", "local")
    service.until(lambda: service.latest["device"] == {})
    assert current_moment(data_dir, FIXED).memory_mb > 0

    agent("privacy", "pause")
    service.until(lambda: not any(service.latest.values()))
    moment = current_moment(data_dir, FIXED)
    assert (service.monitor.paused, moment.at, moment.context) == (True, None, {})

    agent("privacy", "resume")
    service.until(lambda: service.latest["apps"])
    assert len(service.visits) == 1


def test_with_a_zone_no_access_point_leaves_before_a_fix_rules_the_zone_out(phone, start, agent):
    agent("privacy", "add-zone", "far", "--at", "10,10")
    assert "wifi" not in start(SensingSettings("none")).sent("network")["network"]
    service = start(FIXED)
    service.until(lambda: "wifi" in service.latest.get("network", {}))


def test_the_preview_is_what_the_service_sends(phone, start, agent, monkeypatch):
    monkeypatch.setenv("POCKETREC_AGENT_SENSING_LOCATION", FIXED.location)
    agent("places", "label", "work")
    preview = json.loads(agent("privacy", "show"))
    sent = start(FIXED).sent("location", "device", "network", "apps")
    del sent["network"]["link"]
    assert preview["samples"].keys() == sent.keys()
    assert all(preview["samples"][topic] == sent[topic] for topic in ("location", "network", "apps"))
    assert preview["with_feedback"]["at"] == list(rounded(FIXED.fixed_at))


def test_only_changes_are_sent_and_saved(phone, start, state):
    service = start(FIXED)
    service.sent("location", "device", "network", "apps")
    service.samples.clear()
    saved, reads = state.now(), len(phone.calls("termux-wifi-connectioninfo"))
    service.until(lambda: len(phone.calls("termux-wifi-connectioninfo")) > reads + 3)
    # The machine's own load and free memory may really change.
    assert {sample.sensor for sample in service.samples} <= {"device"}
    assert state.now() == saved


@pytest.mark.parametrize("shared", [False, True])
def test_a_stay_on_a_track_is_a_visit_that_leaves_only_if_asked(start, agent, tmp_path, data_dir, shared):
    if shared:
        agent("privacy", "set", "visits", "coarse")
    track = journey(MONDAY_S + 43_200, HOME_AT, (CAFE, 25), (CAFE, 20), (END, 25))
    settings = SensingSettings(write_gpx(tmp_path / "walk.gpx", track), replay_speed=2500)
    service = start(settings)
    service.until(lambda: distance_m(current_moment(data_dir, settings).at or HOME_AT, END) < 30)
    (visit,) = service.visits
    assert (visit.feedback.item, visit.feedback.action, visit.outgoing is not None) == ("cafe", Action.VISIT, shared)
    assert any(sample.data.get("activity") == "walking" and "lat" in sample.data for sample in service.samples)


def test_sensors_that_hang_or_crash_harm_nothing(phone, start, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr("pocketrec_agent.sensing.workers.HUNG_AFTER_S", 1)
    monkeypatch.setattr(AndroidScreen, "read", lambda _: released.wait() and {"width_px": 1})
    monkeypatch.setattr(TermuxBattery, "read", lambda _: {}["/home/alice"])
    service = start(FIXED)
    device = service.sent("device")["device"]
    assert device["screen"] == {"unavailable": "it gave no answer in 1 s"}
    assert device["battery"] == {"unavailable": "it failed with KeyError"}
    released.set()
    service.until(lambda: service.latest["device"]["screen"] == {"width_px": 1})


def test_sampling_slows_on_battery_and_when_still(phone, start, tmp_path, monkeypatch):
    monkeypatch.setattr("pocketrec_agent.sensing.monitor.SETTLED_S", 0.5)
    phone.answer("termux-battery-status", {"plugged": "PLUGGED_AC", "percentage": 10})
    service = start(FIXED)
    assert service.monitor.pause_s("location") == 0.05
    service.until(lambda: service.monitor.pause_s("location") == 0.2)
    phone.answer("termux-battery-status", {"plugged": "UNPLUGGED", "percentage": 10})
    service.until(lambda: service.monitor.pause_s("location") == 0.8)


def test_a_stale_context_is_not_used(state, data_dir):
    settings, now_s = SensingSettings("none"), time.time()
    state.save_now(Now(now_s - 400, CAFE, now_s - 100, context={"network": "wifi", "activity": "driving"}))
    assert (current_moment(data_dir, settings).at, current_moment(data_dir, settings).context) == (
        None,
        {"network": "wifi"},
    )
    state.save_now(Now(now_s - 4000, CAFE, now_s + 100, context={"network": "wifi"}))
    assert current_moment(data_dir, settings).context == {}


def test_a_context_goes_stale_and_a_pause_ends_though_no_file_changes(state, data_dir, monkeypatch):
    now_s = time.time()
    state.save_now(Now(now_s, CAFE, now_s + 200, context={"network": "wifi"}))
    with state.editing() as choices:
        choices.paused_until_s = now_s + 100
    wifi = {"network": "wifi"}
    for later_s, expected in {0: (None, {}), 150: (CAFE, wifi), 250: (None, wifi), 4000: (None, {})}.items():
        monkeypatch.setattr(time, "time", partial(float, now_s + later_s))
        moment = current_moment(data_dir, SensingSettings("none"))
        assert (moment.at, moment.context) == expected


@pytest.mark.parametrize("name", ["choices", "places"])
def test_a_damaged_file_lets_no_position_leave(state, data_dir, agent, name):
    assert situation_in(data_dir, FIXED).outgoing(Moment(CAFE), kiosk=False).at == rounded(CAFE)
    (state.folder / f"{name}.json").write_text('{"version": 1, "lev')
    assert situation_in(data_dir, FIXED).outgoing(Moment(CAFE), kiosk=False).at is None
    assert f"{name}.json cannot be read" in agent("doctor")


def test_the_context_of_a_list_imports_no_sensor():
    code = "import sys, pocketrec_agent.sensing.current; print({'psutil', 'numpy'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_mistakes_get_one_clear_line(agent, tmp_path):
    assert "is no file" in agent("sense", "--location", f"nmea:{tmp_path}/none", fails=True)
    assert "no place 3" in agent("places", "label", "gym", "--number", "3", fails=True)
    assert "is no position" in agent("privacy", "add-zone", "a", "--at", "north", fails=True)
    assert "no zone 'a'" in agent("privacy", "remove-zone", "a", fails=True)
    assert "switched off" in agent("apps", fails=True)
