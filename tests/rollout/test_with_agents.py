"""One server that really trains, and agents that really download, test and report."""

import json
import time
from contextlib import closing
from dataclasses import replace

import pytest

from pocketrec_agent import Recommender
from pocketrec_agent.releases.installed import Installed
from pocketrec_server.store import catalogue, releases
from pocketrec_server.store.items import set_flag
from pocketrec_shared.release.part import Part
from tests.support import fleet
from tests.support.cafes import HERE, import_and_train
from tests.support.fleet import Agent, Relay
from tests.support.server_cli import Operator


def wait_until(condition, timeout_s=180):
    """An update starts two processes in turn, which takes a busy machine over a minute."""
    return fleet.wait_until(condition, timeout_s)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    operator = import_and_train(Operator(tmp_path_factory.mktemp("rollout") / "server"))
    operator.load("items", "item,title\n" + "\n".join(f"x{i},{i * 2654435761 % 2**32:x} street" for i in range(3000)))
    operator("train", "--repeats")
    try:
        yield operator.start()
    finally:
        operator.kill()


@pytest.fixture(scope="module")
def agents(server):
    """`early` runs as a service, and `late` syncs when it is told to."""
    early = Agent(server.folder.parent / "early").join(server, None, "--name", "early").start()
    late = Agent(server.folder.parent / "late").join(server, "u1", "--name", "late")
    try:
        server("assign", "early", "--group", "lobby")
        late("sync")
        wait_until(lambda: running(server)["early"])
        yield early, late
    finally:
        early.kill()


def running(server):
    return {device["name"]: device["running_release"] for device in server.json("devices")}


def newest(server):
    return server.json("releases", "list")[0]


def listed(agent):
    with Recommender(agent.folder) as recommender:
        return [line.item for line in recommender.recommend(24, categories=["cafe"])]


def test_a_release_goes_to_a_group_then_to_all_and_a_rollback_revives_nothing(server, agents):
    early, late = agents
    before = running(server)["late"]
    server("train", "--repeats", "--seed", 1, "--group", "lobby")
    new = newest(server)["id"]
    wait_until(lambda: running(server)["early"] == new)
    assert "No new release" in late("sync").stdout
    assert {name: newest(server)["tally"][name] for name in ("devices", "succeeded")} == {"devices": 1, "succeeded": 1}

    server("releases", "promote", new)
    late("sync")
    assert running(server) == {"early": new, "late": new}
    assert "i0" in listed(early)
    with server.store() as store, store.write() as connection:
        catalogue.close_item(connection, 0, 0, int(time.time()) + 3600)
    wait_until(lambda: "i0" not in listed(early))

    server("releases", "rollback")
    late("sync")
    wait_until(lambda: running(server) == {"early": before, "late": before})
    for agent in agents:
        assert "i2" in listed(agent)
        assert "i0" not in listed(agent)


def test_a_failure_halts_the_trial_and_the_device_still_gets_the_catalogue(server, agents):
    early, late = agents
    with server.store() as store, store.write() as connection:
        current = releases.current_release(connection)
        model, shipped_catalogue = releases.shipped_common_parts(connection, current)
        good = Part.from_shipped(model)
        broken = replace(
            good, arrays={name: a[:-1] if name.endswith(".onnx") else a for name, a in good.arrays.items()}
        )
        model_id = releases.add_model(connection, broken.shipped(), {}, {}, 0)
        bad = releases.add_release(connection, model_id, shipped_catalogue, 0, "withdrawn")
    server("releases", "stage", bad, "--share", 1)
    wait_until(lambda: newest(server)["state"] == "halted")
    [failure] = newest(server)["tally"]["failures"]
    assert failure["name"] == "early"
    assert "failed its test" in failure["error"]
    assert "No new release" in late("sync").stdout

    server("items", "hide", "i2")
    wait_until(lambda: "i2" not in listed(early))
    assert running(server) == {"early": current.id, "late": current.id}
    server("releases", "rollback")


def test_an_edit_travels_as_a_small_update_and_a_damaged_base_as_the_whole(server, agents, monkeypatch):
    _, late = agents
    late("sync")

    def bytes_to_hide(item):
        with server.store() as store, store.write() as connection:
            old = releases.current_release(connection).catalogue
            set_flag(connection, [item], "hidden", True)
        wait_until(lambda: newest(server)["catalogue"]["digest"] != old.digest)
        with closing(Relay(server.device_port)) as relay:
            monkeypatch.setenv("POCKETREC_AGENT_SYNC_DEVICE_PORT", str(relay.port))
            late("sync")
        assert item not in listed(late)
        assert late.status["release"]["catalogue"] == newest(server)["catalogue"]["digest"]
        return relay.passed_down, old.size

    sent, whole = bytes_to_hide("i4")
    assert sent < whole / 5  # Most of it is two TLS handshakes.
    installed = Installed(late.folder)
    path = installed.path("catalogue", installed.versions()["catalogue"])
    path.write_bytes(path.read_bytes().replace(b"street", b"stREet", 1))
    sent, whole = bytes_to_hide("i6")
    assert sent > whole


def test_a_position_and_a_zone_reach_the_device_and_are_used_there(server, agents):
    early, _ = agents
    assert "no time zone" in server("assign", "early", "--timezone", "Mars/Olympus", ok=False).stderr
    server("assign", "early", "--at", "{},{}".format(*HERE), "--timezone", "asia/kathmandu")
    wait_until(lambda: early.status["assigned"].get("timezone") == "Asia/Kathmandu", 20)
    with Recommender(early.folder) as recommender:
        [line] = recommender.search("cafe 10", 1)
        moment = recommender.feedback("i10", "view", time="2026-03-04T12:00").moment
    assert line.distance_km == pytest.approx(1.11, abs=0.02)
    assert (moment.at, moment.utc_offset_s, (moment.time_s + 20_700) % 86_400) == (HERE, 20_700, 12 * 3600)
    wait_until(lambda: server.rows("SELECT 1 FROM samples WHERE value LIKE '%60.17%' AND utc_offset_s = 20700"))


def test_shown_is_counted_but_is_no_preference(server, agents):
    _, late = agents
    late("sync")
    events, before = server.rows("SELECT count(*) FROM events"), listed(late)
    with Recommender(late.folder) as recommender:
        for _ in range(3):
            recommender.shown(["i8", "i10", "no such item"])
        assert listed(late) == before
        late("sync")
        assert server.rows("SELECT count(*) FROM events") == events
        assert (
            len([event for (event,) in late.rows("SELECT body FROM outbox") if "shown" in json.loads(event).values()])
            == 1
        )
        for item, action in (("i8", "choose"), ("i10", "like"), ("i12", "dislike")):
            recommender.feedback(item, action)
        late("sync")
        recommender.undo("i10")
        late("privacy", "pause")
        recommender.shown(["i8"])
    late("sync")
    where = {"device": late.device, "release": str(running(server)["late"])}
    assert server.csv("results") == [
        {"item": "i8", **where, "shown": "3", "chosen": "1"},
        {"item": "i10", **where, "shown": "3", "chosen": "0"},
    ]
    assert [list(row.values()) for row in server.csv("results", "--by", "device")] == [[late.device, "late", "6", "1"]]
