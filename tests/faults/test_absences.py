"""Wrong clocks, a server that has moved, a long time offline, and everybody returning at once."""

import threading
import time
from contextlib import ExitStack

import pytest

from pocketrec_agent.clock import Stamp
from pocketrec_agent.identity import Identity
from pocketrec_agent.settings import load_settings
from pocketrec_agent.store.database import Database
from pocketrec_agent.store.outbox import Outbox
from pocketrec_agent.sync.meter import Meter
from pocketrec_agent.sync.syncer import Syncer
from pocketrec_shared.sync.events import sample_body
from tests.support.fleet import AGENT_SETTINGS, Server, free_ports, wait_until
from tests.support.observing import listed, queue
from tests.support.rigged import run_rigged

DAY_S = 86_400


@pytest.mark.parametrize("years", [-40, 12])
def test_a_clock_that_is_years_off_stops_nothing_and_misdates_nothing(server, agent, years):
    agent("feedback", "i1")
    for arguments in (["feedback", "i3"], ["recommend"], ["sync"]):
        result = run_rigged(agent, "shift_clock", years * 365 * DAY_S, *arguments)
        assert result.returncode == 0, result.stderr
    assert "from the server's" in agent("status").stdout
    agent("feedback", "i5")
    agent("sync")
    assert server.items_from(agent) == ["i1", "i3", "i5"]
    times_s = server.rows("SELECT time_s FROM events WHERE device_id = ?", agent.device)
    assert all(abs(time.time() - time_s) < 120 for (time_s,) in times_s)


def test_a_server_at_a_new_address_needs_only_a_setting(tmp_path, new_agent, monkeypatch):
    server = Server(tmp_path / "server").start()
    try:
        agent = new_agent().join(server, "ann")
        server.stop()
        server.device_port, server.mqtt_port = free_ports(2)
        monkeypatch.setenv("POCKETREC_SERVER_HOST", "127.0.0.2")
        server.start()
        agent("feedback", "a")
        assert "cannot reach the broker at 127.0.0.1" in agent("sync", ok=False).stderr
        moved = f'[sync]\nhost = "127.0.0.2"\ndevice_port = {server.device_port}\nmqtt_port = {server.mqtt_port}'
        (agent.folder / "agent.toml").write_text(AGENT_SETTINGS.replace("[sync]", moved))
        agent("sync")
        assert server.items_from(agent) == ["a"]
    finally:
        server.kill()


def test_a_month_offline_costs_the_oldest_samples_and_no_feedback(server, agent):
    began_s, given, cap = time.time() - 30 * DAY_S, [], 2000
    with Database(agent.folder) as database:
        outbox = Outbox(database, cap)
        for day in range(30):
            stamps = [Stamp(began_s + day * DAY_S + 600 * n) for n in range(144)]
            outbox.add([(stamp, sample_body("battery", {"day": day}, 0)) for stamp in stamps])
            given.append(f"i{day % 24}")
            outbox.add([(stamps[-1], {"kind": "feedback", "offset": 0, "action": "like", "item": given[-1]})])
    status = agent.status
    assert status["queued"] <= cap + 1 and listed(agent)
    agent("sync")
    days = [day for (day,) in server.rows("SELECT value ->> 'day' FROM samples WHERE device_id = ?", agent.device)]
    assert server.items_from(agent) == given
    assert status["dropped"] == {"samples": 30 * 144 - len(days), "feedback": 0}
    assert days == [day for day in range(30) for _ in range(144)][-len(days) :]
    [seen] = [device for device in server.json("devices") if device["id"] == agent.device]
    assert seen["status"]["dropped"] == status["dropped"]


def test_a_whole_fleet_returns_at_once_with_its_backlog(tmp_path, new_agent):
    server, stop, threads = Server(tmp_path / "server").start(), threading.Event(), []
    with ExitStack() as running:
        running.callback(server.kill)
        agents = [new_agent().join(server, f"u{n % 20}") for n in range(40)]
        for agent in agents:
            queue(agent, [f"i{n}" for n in range(300)])
            settings = load_settings(agent.folder, {})
            syncer = Syncer(settings, Outbox(running.enter_context(Database(agent.folder)), 10**6), Meter(), dict)
            threads.append(threading.Thread(target=syncer.run, args=[Identity.load(agent.folder), stop]))
        for thread in threads:
            thread.start()
            running.callback(thread.join)
        running.callback(stop.set)
        for agent in agents:
            wait_until(lambda agent=agent: not agent.rows("SELECT 1 FROM outbox WHERE acknowledged_s IS NULL"), 120)
        stored = "SELECT count(*), count(DISTINCT item_id) FROM events GROUP BY device_id"
        assert server.rows(stored) == [(300, 300)] * len(agents) and "Traceback" not in server.log()
