"""Exactly once, with real processes."""

import random
import shutil
import subprocess
import time

from pocketrec_agent.clock import Stamp
from tests.support.fleet import wait_until
from tests.support.observing import queue


def test_feedback_given_offline_arrives_once_after_a_reconnect(server, new_agent):
    agent = new_agent().join(server, "ann").start()
    wait_until(lambda: agent.status["connected"])
    assert server.stop() == 0
    for item in ("007", "7", "007"):
        agent("feedback", item, "--action", "like")
    assert "cannot reach" in agent("sync", ok=False).stderr
    assert server.items_from(agent) == []
    server.start()
    wait_until(lambda: len(server.items_from(agent)) >= 3)
    agent("sync")
    assert server.items_from(agent) == ["007", "7", "007"]
    assert agent.stop() == 0
    assert "Traceback" not in agent.log() + server.log()


def test_a_lost_acknowledgement_doubles_nothing(server, new_agent, relay_to):
    relay = relay_to(server.mqtt_port)
    agent = new_agent().join(server, "ann", "--mqtt-port", relay.port)
    device = agent.device
    agent("feedback", "first")
    relay.cut_if = lambda: server.rows("SELECT 1 FROM events WHERE device_id = ?", device)
    agent("sync", ok=False)
    assert (server.items_from(agent), agent.status["queued"]) == (["first"], 1)
    relay.cut_if = None
    agent("feedback", "second")
    agent("sync")
    assert (server.items_from(agent), agent.status["queued"]) == (["first", "second"], 0)


def test_nothing_is_lost_or_doubled_when_either_side_is_killed(server, new_agent):
    agent, draw, given = new_agent().join(server, "ann").start(), random.Random(0), []
    device = agent.device

    def stored():
        return server.rows("SELECT count(*) FROM events WHERE device_id = ?", device)[0][0]

    for victim in (agent, server, agent, server):
        before, more = stored(), [f"item{draw.randrange(50)}" for _ in range(5000)]
        queue(agent, more)
        given += more
        wait_until(lambda before=before: stored() > before)  # So that the kill falls among the batches.
        victim.kill()
        victim.start()
    agent("sync")
    assert server.items_from(agent) == given


def test_a_folder_restored_from_an_older_copy_loses_and_doubles_nothing(server, new_agent):
    agent, restored = new_agent().join(server, "ann"), new_agent()
    agent("feedback", "before the copy")
    shutil.copytree(agent.folder, restored.folder, dirs_exist_ok=True)
    agent("feedback", "after the copy")
    agent("sync")
    restored("feedback", "after the restore")
    restored("sync")
    assert server.items_from(agent) == ["before the copy", "after the copy", "after the restore"]


def test_an_undo_reaches_the_server_and_an_early_one_never_leaves(server, new_agent):
    agent = new_agent().join(server, "ann")
    agent("feedback", "regretted later")
    agent("feedback", "kept")
    agent("sync")
    agent("feedback", "regretted at once")
    agent("undo")
    agent("undo", "regretted later")
    agent("sync")
    assert server.items_from(agent) == ["kept"]
    assert not server.rows("SELECT 1 FROM items WHERE name = 'regretted at once'")


def test_an_event_under_a_wrong_clock_arrives_with_its_right_time(server, new_agent):
    agent, now = new_agent().join(server, "ann"), Stamp.now()
    queue(agent, ["an hour ago"], Stamp(86_400, now.boot, now.uptime_s - 3600))
    agent("sync")
    [(time_s,)] = server.rows("SELECT time_s FROM events WHERE device_id = ?", agent.device)
    assert abs(time_s - (now.time_s - 3600)) < 5


def test_the_service_senses_reports_and_is_alone_on_its_folder(server, new_agent):
    agent = new_agent().start("--location", "fixed:60.17,24.94")
    wait_until(lambda: agent.status["running"])
    device = agent.join(server, None).device  # Joining after the start works too.
    located = "SELECT value ->> 'lat' FROM samples WHERE device_id = ? AND sensor = 'location'"
    assert wait_until(lambda: server.rows(located, device))[0] == (60.17,)
    agent("sync")
    [listed] = [entry for entry in server.json("devices") if entry["id"] == device]
    assert listed["user"] is None and time.time() - listed["last_seen_s"] < 60
    assert listed["status"]["link"]["delay_ms"] > 0 and listed["status"]["paused"] is False
    for program, command in ((agent, "run"), (server, "serve")):
        second = subprocess.run(program.command(command), capture_output=True, text=True, timeout=60)
        assert second.returncode == 1 and "already" in second.stderr


def test_sharing_reaches_the_server(server, new_agent):
    agent = new_agent().join(server, "sharer")
    for choice, stored in (("on", 1), ("off", 0)):
        agent("share", choice)
        agent("sync")
        assert server.rows("SELECT shares FROM users WHERE name = 'sharer'") == [(stored,)]
    assert "anonymous" in new_agent().join(server, None)("share", "on", ok=False).stderr
