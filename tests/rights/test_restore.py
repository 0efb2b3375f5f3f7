import shutil
import time

import pytest

from pocketrec_server.store.releases import current_release
from tests.support.fleet import wait_until
from tests.support.server_cli import Operator


def current(server):
    with server.store() as store, store.read() as connection:
        return current_release(connection)


def people(server):
    return {name for (name,) in server.rows("SELECT name FROM users")}


def give(agent, *items):
    for item in items:
        agent("feedback", item)
    agent("sync")


def test_devices_refill_a_running_server_exactly_once_and_take_its_older_release(server, agent_of, tmp_path):
    server.start()
    agent, revoked = agent_of("u2"), agent_of("u3")
    give(agent, "i0", "i2")
    server("backup", tmp_path / "old.zip")
    old = current(server)
    agent("undo", "i0")
    give(agent, "i4", "i6")
    newcomer = agent_of("newcomer")
    give(newcomer, "i1")
    server("revoke", revoked.device)
    server("train")
    new = current(server)
    agent.start()
    wait_until(lambda: agent.status["release"]["model"] == new.model.digest)

    server("restore", tmp_path / "old.zip", "--yes")

    # New events may overtake the heartbeat that tells of the gap.
    agent("feedback", "i8")
    wait_until(lambda: agent.status["release"]["model"] == old.model.digest != new.model.digest)
    wait_until(lambda: server.items_from(agent) == ["i2", "i4", "i6", "i8"])
    assert "Events sent: 0" in agent("sync").output
    assert "Events sent: 1" in newcomer("sync").output
    assert server.items_from(newcomer) == ["i1"] and server.items_from(agent) == ["i2", "i4", "i6", "i8"]
    assert "revoked" in revoked("sync", ok=False).output
    server("train")
    assert current(server).id > new.id
    assert (tmp_path / "old.zip").stat().st_mode & 0o077 == 0


@pytest.mark.own_engines
def test_after_the_loss_of_the_whole_folder_the_devices_remember(server, agent_of, tmp_path):
    server.start()
    faithful, erased, revoked = agent_of("u2"), agent_of("u3"), agent_of("u4")
    revoked_id = revoked.device
    server("backup", tmp_path / "old.zip")
    give(faithful, "i0")
    server("revoke", revoked_id)
    revoked("sync", ok=False)
    erased("my-data", "erase", "--confirm", "u3")
    server.kill()
    shutil.rmtree(server.folder)

    server("restore", tmp_path / "old.zip")
    server.start()

    assert "u3" in people(server) and not server.rows("SELECT id FROM devices WHERE revoked_s > 0")
    faithful("sync")
    erased("sync", ok=False)
    revoked("sync", ok=False)
    assert server.items_from(faithful) == ["i0"]
    assert "u3" not in people(server)
    assert server.rows("SELECT id FROM devices WHERE revoked_s > 0") == [(revoked_id,)]


@pytest.mark.own_engines
def test_the_ledger_outlives_a_damaged_database_and_a_copy_put_back_by_hand(server, tmp_path):
    server("backup", tmp_path / "old.zip")
    by_hand = shutil.copy(server.folder / "pocketrec.db", tmp_path)
    old = current(server)
    server("people", "erase", "u1", "--yes")
    assert not current(server).tainted
    (server.folder / "pocketrec.db").write_bytes(b"rubbish" * 1000)

    server("restore", tmp_path / "old.zip", "--yes")
    assert len(people(server)) == 19 and "u1" not in people(server)
    assert old.model.digest not in {digest for (digest,) in server.rows("SELECT digest FROM models")}

    shutil.copy(by_hand, server.folder)
    assert "u1" in people(server)
    assert "u1" not in people(server.start())


def test_a_backup_made_after_somebody_came_back_keeps_them(tmp_path):
    server = Operator(tmp_path / "server")
    server.load("events", "user,item\nann,before")
    server("people", "erase", "ann", "--yes")
    server("people", "readmit", "ann")
    server.load("events", "user,item\nann,after")
    server("backup", tmp_path / "backup.zip")
    server("restore", tmp_path / "backup.zip", "--yes")
    assert server.csv("export", "events") == [{"user": "ann", "item": "after"}]


@pytest.mark.own_engines
def test_a_bad_backup_or_one_with_other_keys_changes_nothing_under_a_running_server(server, tmp_path):
    other = Operator(tmp_path / "other")
    assert "no database" in other("backup", tmp_path / "other.zip", ok=False).output
    other.load("events", f"user,item,time\nann,a,{int(time.time())}")
    other("backup", tmp_path / "other.zip")
    whole = (tmp_path / "other.zip").read_bytes()
    server.start()
    for content in (b"", b"user,item", whole[:-50], whole[:500] + bytes(100) + whole[600:]):
        assert "nothing was changed" in server("restore", server.file(content), "--yes", ok=False).output
    assert "other keys" in server("restore", tmp_path / "other.zip", "--yes", ok=False).output
    server("restore", tmp_path / "other.zip", ok=False)
    assert len(people(server)) == 20

    server.stop()
    server("restore", tmp_path / "other.zip", "--yes")
    assert people(server) == {"ann"}
    assert (server.folder / "keys/server.pem").read_bytes() == (other.folder / "keys/server.pem").read_bytes()
