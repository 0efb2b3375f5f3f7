"""What any version stored opens in this one, and what a later version sends harms nothing."""

import pytest

from pocketrec_shared.release import part
from tests.support.cafes import import_and_train
from tests.support.fleet import Agent
from tests.support.server_cli import Operator
from tests.upgrades.specimens import FOLDER, TODAYS, device_answers, server_answers, unpack

COLUMNS = "SELECT t.name, c.name, c.type, c.pk FROM sqlite_master t, pragma_table_info(t.name) c ORDER BY 1, 2"
INDEXES = "SELECT name, sql FROM sqlite_master WHERE type = 'index' AND sql IS NOT NULL ORDER BY 1"


def each(kind):
    return pytest.mark.parametrize("specimen", sorted(FOLDER.glob(f"{kind}-*.zip")), ids=lambda path: path.stem)


def nearly(answers):
    """Processors differ in the last digits."""
    return pytest.approx(answers["list"], rel=1e-3, abs=1e-3)


def test_todays_versions_have_their_specimens():
    assert all(path.exists() for path in TODAYS.values()), "run `python -m tests.upgrades.specimens`"


@each("server")
def test_a_stored_server_database_answers_as_it_did_and_goes_on(specimen, tmp_path):
    server, fresh = Operator(tmp_path / "server"), Operator(tmp_path / "fresh")
    answers = unpack(specimen, server.folder)
    assert [[device["id"], device["user"]] for device in server.json("devices")] == answers["devices"]
    fresh("devices")
    assert server.rows(COLUMNS) == fresh.rows(COLUMNS), "a change of the schema needs a migration"
    assert server.rows(INDEXES) == fresh.rows(INDEXES)
    assert server.csv("export", "events") == answers["events"]
    assert server_answers(server) == nearly(answers)
    assert "1 added" in server.load("events", "user,item\nu1,newer")
    server.load("items", "item,title\nnewer,Newer")
    assert "newer" in server_answers(server), "the stored model must run with a catalogue of today"
    server("train", "--repeats")
    assert "newer" in server_answers(server)


@each("agent")
def test_a_stored_agent_folder_answers_as_it_did_and_goes_on(specimen, tmp_path):
    agent, fresh = Agent(tmp_path / "agent"), Agent(tmp_path / "fresh")
    answers = unpack(specimen, agent.folder)
    assert agent.json("outbox") == answers["outbox"] and agent.status["user"] == "u1"
    fresh("status")
    assert agent.rows(COLUMNS) == fresh.rows(COLUMNS), "a change of the schema needs a migration"
    assert device_answers(agent) == nearly(answers)
    agent("undo", "i5")
    assert "i5" in device_answers(agent) and "i5" not in answers["list"]
    assert agent.status["rebuilt_s"] is None


@each("release")
def test_a_stored_release_installs_and_answers_as_it_did(specimen, tmp_path):
    agent, answers = Agent(tmp_path / "agent"), unpack(specimen, tmp_path)
    agent("install", tmp_path / "release.pack")
    assert device_answers(agent) == nearly(answers)


def test_an_agent_that_is_too_old_for_a_release_keeps_its_own_and_says_why(tmp_path, monkeypatch):
    server = import_and_train(Operator(tmp_path / "server")).start()
    try:
        agent = Agent(tmp_path / "agent").join(server, "u1")
        agent("sync")
        before = device_answers(agent)
        with monkeypatch.context() as newer:
            newer.setattr(part, "FORMAT_VERSION", part.FORMAT_VERSION + 1)
            server("train", "--repeats")
            server("pack", "--user", "u1", tmp_path / "newer.pack")
        for said in (agent("sync", ok=False), agent("install", tmp_path / "newer.pack", ok=False), agent("status")):
            assert "upgrade PocketRec" in said.output
        assert "upgrade PocketRec" in server("devices").stdout
        assert device_answers(agent) == before
    finally:
        server.kill()
