"""Sensing through the real `run` service, to a real server."""

import json
import shutil
import subprocess

import pytest

from pocketrec_shared.actions import Action
from pocketrec_shared.position import distance_m
from pocketrec_shared.privacy import rounded
from tests.support.cafes import HERE, import_and_train
from tests.support.fleet import Agent, Server, wait_until
from tests.support.sensing import MONDAY_S, journey, moved, write_gpx

CAFE = (60.174, 24.94)
START, END = moved(CAFE, 0, -2000), moved(CAFE, 0, 2000)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    running = import_and_train(Server(tmp_path_factory.mktemp("sensing") / "server"))
    try:
        yield running.start()
    finally:
        running.kill()


@pytest.fixture
def device(server, tmp_path, monkeypatch):
    monkeypatch.setenv("POCKETREC_AGENT_SYNC_FLUSH_S", "0.2")
    agent = Agent(tmp_path / "device").join(server, "u1")
    agent("sync")
    yield agent
    agent.kill()


def samples(server, device, sensor):
    rows = server.rows(
        "SELECT value FROM samples WHERE device_id = ? AND sensor = ? ORDER BY id", device.device, sensor
    )
    return [json.loads(value) for (value,) in rows]


def test_a_walk_with_a_stay(server, device, tmp_path, monkeypatch):
    def habit():
        listing = device.json("recommend", "-k", 24, "--at", "{},{}".format(*HERE))
        return next(line["parts"]["habit"] for line in listing if line["item"] == "i4")

    device("privacy", "set", "apps", "off")
    before = habit()
    track = journey(MONDAY_S + 43_200, START, (START, 10), (CAFE, 25), (CAFE, 15), (END, 25))
    monkeypatch.setenv("POCKETREC_AGENT_SENSING_REPLAY_SPEED", "1500")
    device.start("--location", write_gpx(tmp_path / "walk.gpx", track))

    wait_until(lambda: any(sample.get("lon", 0) > CAFE[1] + 0.005 for sample in samples(server, device, "location")))
    assert device.rows("SELECT item, action, seq FROM feedback") == [("i4", Action.VISIT, None)]
    assert habit() > before

    # Long after the track's end, the person is still there.
    wait_until(lambda: device("places").stdout.count("no label") == 2)
    nearest = min(device.json("recommend", "-k", 24), key=lambda line: line["distance_km"])
    assert nearest["distance_km"] == pytest.approx(2.0, abs=0.05)
    device("feedback", "i1")
    device("feedback", "i3", "--at", "60.18012,24.94034")
    wait_until(lambda: len(server.items_from(device)) == 2)
    assert server.rows("SELECT lat, lon FROM events WHERE device_id = ? ORDER BY seq", device.device) == [
        (None, None),
        (60.18, 24.94),
    ]
    positions = [(one["lat"], one["lon"]) for one in samples(server, device, "location") if "lat" in one]
    assert all(at == rounded(at) and distance_m(at, START) > 150 and distance_m(at, END) > 150 for at in positions)
    assert device.stop() == 0
    assert "Traceback" not in device.log()


def test_an_app_becomes_an_item_only_after_opting_in_and_waits_for_approval(server, device, tmp_path, monkeypatch):
    (tmp_path / "applications").mkdir()
    (tmp_path / "applications/tuner.desktop").write_text("[Desktop Entry]\nExec=tuner\nCategories=Player;\n")
    (tmp_path / "tuner").symlink_to(shutil.which("cat"))
    with subprocess.Popen(["sh", "-c", f"{tmp_path}/tuner; true"], stdin=subprocess.PIPE) as session:
        for name, value in {"APPS_UNDER_PID": session.pid, "INTERVAL_S": 0.1}.items():
            monkeypatch.setenv(f"POCKETREC_AGENT_SENSING_{name}", str(value))
        monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
        device.start()
        totals = wait_until(lambda: samples(server, device, "apps"))
        assert totals[-1]["classes"]["real-time"]["active"] == 1
        assert "tuner" not in json.dumps(totals)
        wait_until(lambda: any(one.get("link", {}).get("delay_ms") for one in samples(server, device, "network")))
        assert server.items_from(device) == []

        device("privacy", "set", "apps", "exact")
        assert wait_until(lambda: server.items_from(device)) == ["app:tuner"]
    assert server.rows("SELECT withheld FROM items WHERE name = 'app:tuner'") == [(1,)]


def test_the_service_shows_the_list_as_a_notification(device, programs, monkeypatch):
    programs.answer("termux-notification")
    monkeypatch.setenv("POCKETREC_AGENT_SENSING_NOTIFY_EVERY_S", "0.1")
    device("privacy", "set", "apps", "off")
    best = device.json("recommend")[0]
    device.start()
    assert wait_until(lambda: programs.calls("termux-notification"))[0][-1].startswith(f"1. {best['title']}")
    device("feedback", best["item"], "--action", "never")
    wait_until(lambda: f"{best['title']} " not in programs.calls("termux-notification")[-1][-1])
    assert len(programs.calls("termux-notification")) == 2
