"""`kill -9` at the worst moment of each long operation."""

import os
import subprocess

import pytest

from tests.support.fleet import wait_until
from tests.support.observing import listed
from tests.support.rigged import kill_at
from tests.support.server_cli import Operator


def test_a_killed_import_leaves_nothing_and_can_be_repeated(tmp_path):
    server = Operator(tmp_path / "server")
    file = server.file("user,item\n" + "".join(f"u{n % 90},i{n}\n" for n in range(3000)))
    kill_at(server, "INTO arrivals", "import", "events", file)
    counts = "SELECT (SELECT count(*) FROM events), (SELECT count(*) FROM items), (SELECT count(*) FROM users)"
    assert server.rows(counts) == [(0, 0, 0)]
    server("import", "events", file)
    assert server.rows(counts) == [(3000, 3000, 90)]


def test_a_killed_migration_is_done_again_on_either_side(tmp_path, new_agent):
    server, agent = Operator(tmp_path / "server"), new_agent()
    kill_at(server, "INSERT INTO alembic_version", "devices")
    kill_at(agent, "PRAGMA user_version = ", "status")
    for program in (server, agent):
        assert not program.rows("SELECT 1 FROM sqlite_master WHERE name IN ('events', 'outbox')")
    assert "1 added" in server.load("events", "user,item\nann,a")
    agent("feedback", "a")
    assert agent.status["queued"] == 1


def test_a_killed_training_leaves_the_release_as_it_was(server, agent):
    before = server.ask("user\nu1"), agent.status["release"]
    server.load("events", "user,item\nu1,i2\nu2,i2\nu3,i2")
    kill_at(server, "INSERT INTO releases", "train", "--repeats")
    agent("sync")
    assert (server.ask("user\nu1"), agent.status["release"]) == before
    server("train", "--repeats")
    assert "A new release" in agent("sync").stdout


@pytest.mark.parametrize(
    ("step", "switched"),
    [(r"os.rename .*\.catalogue", False), (r"os.rename .*current\.json", False), (r"os.remove .*\.catalogue'", True)],
    ids=["staging", "before the switch", "after the switch"],
)
def test_a_killed_switch_leaves_one_whole_release(server, agent, step, switched):
    before = listed(agent)
    best = before[0][0]
    server("items", "hide", best)
    try:
        kill_at(agent, step, "sync")
        assert best not in dict(listed(agent)) if switched else listed(agent) == before
        agent("sync")
        assert best not in dict(listed(agent))
        assert len(list((agent.folder / "release").iterdir())) == 5
    finally:
        server("items", "unhide", best)


def test_a_killed_download_resumes(server, new_agent, relay_to):
    relay = relay_to(server.device_port)
    agent = new_agent().join(server, "u1", "--device-port", relay.port)
    agent("sync")
    before, downloads = agent.status["release"], agent.folder / "downloads"
    rows = [f"long{n},{os.urandom(9000).hex()}" for n in range(100)]
    server.load("items", "\n".join(["item,title", *rows]))
    relay.down_bytes = 50_000
    agent("sync", ok=False)  # After an update that was cut, it fetches the whole part.
    relay.down_bytes = float("inf")

    def kill_when_partly_there():
        if relay.passed_down > 300_000:
            wait_until(lambda: any(path.stat().st_size > 100_000 for path in downloads.iterdir()), 20)
            syncing.kill()
        return relay.passed_down > 300_000

    relay.passed_down, relay.cut_if = 0, kill_when_partly_there
    with subprocess.Popen(agent.command("sync")) as syncing:
        assert syncing.wait(60) < 0
    assert agent.status["release"] == before and listed(agent)
    [partial] = [path.stat().st_size for path in downloads.iterdir()]
    relay.passed_down, relay.cut_if = 0, None
    assert "A new release" in agent("sync").stdout
    [(size,)] = server.rows("SELECT size FROM catalogues WHERE digest = ?", agent.status["release"]["catalogue"])
    assert relay.passed_down < size - partial + 50_000
