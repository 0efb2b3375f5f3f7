"""Disks with no room. A limit of 0 on the size of files makes the system refuse a process every write to one."""

import json
import resource
import subprocess
from contextlib import contextmanager

import pytest

from tests.support.cafes import HERE, NOON, import_and_train
from tests.support.fleet import Agent, wait_until
from tests.support.observing import listed, queue
from tests.support.sensing import MONDAY_S, journey, moved, write_gpx
from tests.support.server_cli import Operator

pytestmark = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="it needs Linux")


def without_room(program, *arguments, ok=True):
    command = ["sh", "-c", 'ulimit -f 0 && exec "$@"', "sh", *program.command(*arguments)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode == 0) == ok and "Traceback" not in result.stderr, result.stderr
    return result


def items_listed_without_room(agent):
    result = without_room(agent, "recommend", "--at", "{},{}".format(*HERE), "--time", NOON, "--json")
    return [line["item"] for line in json.loads(result.stdout)]


@contextmanager
def out_of_room(process):
    before = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, before[1]))
    yield
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, before)


class LogsElsewhere:
    """Its log goes through a pipe, as to a service manager, so it has room when nothing else does."""

    def _spawn(self, *arguments):
        with self.folder.with_suffix(".log").open("a") as log:
            self.keeper = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=log)
        with self.keeper.stdin as pipe:
            self.process = subprocess.Popen(self.command(*arguments), stdout=pipe, stderr=pipe)

    def stops_cleanly(self):
        return self.stop() == 0 and self.keeper.wait() == 0 and "Traceback" not in self.log()


class AgentService(LogsElsewhere, Agent):
    pass


class ServerService(LogsElsewhere, Operator):
    pass


def test_a_device_with_a_full_disk_lists_says_why_it_cannot_record_and_recovers(server, agent):
    assert items_listed_without_room(agent) == [item for item, _ in listed(agent)]
    assert "disk" in without_room(agent, "feedback", "i1", ok=False).stderr.replace(str(agent.folder), "")
    agent("feedback", "i3")
    agent("sync")
    assert server.items_from(agent) == ["i3"]


def test_a_running_agent_outlives_a_full_disk(server, tmp_path, monkeypatch):
    """It is on a long drive, so it always has something to write."""
    monkeypatch.setenv("POCKETREC_AGENT_SYNC_FLUSH_S", "0.2")
    monkeypatch.setenv("POCKETREC_AGENT_SENSING_REPLAY_SPEED", "30")
    drive = write_gpx(tmp_path / "drive.gpx", journey(MONDAY_S, HERE, (moved(HERE, 300_000), 300)))
    agent = AgentService(tmp_path / "agent").join(server, "u1").start("--location", drive)
    try:
        wait_until(lambda: agent.status["release"])
        with out_of_room(agent.process):
            wait_until(lambda: "disk I/O error" in agent.log() or "File too large" in agent.log())
            assert items_listed_without_room(agent)
        agent("feedback", "i3")
        wait_until(lambda: server.items_from(agent) == ["i3"])
        assert agent.stops_cleanly(), agent.log()
    finally:
        agent.kill()


def test_a_release_that_does_not_fit_is_deleted_again(server, agent):
    before = listed(agent)
    server.load("items", f"item,title\n{agent.device},One too many")
    [(digest,)] = server.rows("SELECT digest FROM catalogues ORDER BY id DESC LIMIT 1")
    (downloads := agent.folder / "downloads").mkdir()
    (downloads / digest).symlink_to("/dev/full")
    assert "No space left" in agent("sync", ok=False).stderr
    assert listed(agent) == before and not downloads.exists()
    assert "A new release" in agent("sync").stdout


def test_a_release_works_with_no_room_for_what_it_loads_and_keeps_that_once_there_is(server, agent, tmp_path):
    server("pack", "--user", "u1", tmp_path / "pack")
    agent("install", tmp_path / "pack")
    before, [loaded] = listed(agent), (agent.folder / "release").glob("*.loaded")
    loaded.unlink()
    assert "already" in without_room(agent, "install", tmp_path / "pack").stdout
    assert listed(agent) == before and not loaded.exists()
    agent("sync")
    assert listed(agent) == before and loaded.exists()


def test_a_server_with_a_full_disk_acknowledges_nothing_that_it_has_not_stored(tmp_path, new_agent):
    server = import_and_train(ServerService(tmp_path / "server")).start()
    try:
        agent, items = new_agent().join(server, "u1"), [f"i{n % 24}" for n in range(3000)]
        agent("sync")
        queries = server.file(f"user,time\nu1,{NOON}", "queries.csv")
        before = server("recommend", queries).stdout
        queue(agent, items)
        with out_of_room(server.process):
            assert "cannot store" in agent("sync", ok=False).stderr and agent.status["queued"] == 3000
            wait_until(lambda: "disk I/O error" in server.log())
            for command in (("import", "events", server.file("user,item\nu1,new")), ("train",)):
                assert "disk I/O error" in without_room(server, *command, ok=False).stderr
            assert without_room(server, "recommend", queries).stdout == before
        agent("sync")
        assert server.items_from(agent) == items
        assert server.stops_cleanly(), server.log()
    finally:
        server.kill()
