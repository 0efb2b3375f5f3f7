"""Disks that are full, and files that have rotted."""

import os
import random
import shutil
import subprocess
from contextlib import contextmanager, suppress

import pytest

from pocketrec_agent import Recommender
from pocketrec_agent.errors import RebuiltError
from pocketrec_agent.store.database import Database
from pocketrec_agent.store.queued import queued_events
from tests.support.cafes import HERE, NOON, import_and_train
from tests.support.fleet import Agent, wait_until
from tests.support.observing import listed, queue
from tests.support.sensing import MONDAY_S, journey, moved, write_gpx
from tests.support.server_cli import Operator

PAGE_BYTES = 4096


@pytest.fixture
def small_disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", folder], capture_output=True).returncode:
        pytest.skip("mounting a small file system is not permitted here")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(disk, free_bytes=0):
    ballast = disk / "ballast"
    with ballast.open("wb", buffering=0) as file:
        with suppress(OSError):
            while True:
                file.write(bytes(1 << 16))
        file.truncate(file.tell() - free_bytes)
    yield
    ballast.unlink()


def test_a_device_with_a_full_disk_lists_says_why_it_cannot_record_and_recovers(server, small_disk):
    agent = Agent(small_disk).join(server, "u1")
    agent("sync")
    before = listed(agent)
    with filled(small_disk):
        assert listed(agent) == before
        assert "disk" in agent("feedback", "i1", ok=False).stderr
    agent("feedback", "i3")
    agent("sync")
    assert server.items_from(agent) == ["i3"]


def test_a_running_agent_outlives_a_full_disk(server, small_disk, tmp_path, monkeypatch):
    """It is on a long drive, so it always has something to write."""
    monkeypatch.setenv("POCKETREC_AGENT_SYNC_FLUSH_S", "0.2")
    monkeypatch.setenv("POCKETREC_AGENT_SENSING_REPLAY_SPEED", "30")
    drive = write_gpx(tmp_path / "drive.gpx", journey(MONDAY_S, HERE, (moved(HERE, 300_000), 300)))
    agent = Agent(small_disk).join(server, "u1").start("--location", drive)
    try:
        wait_until(lambda: agent.status["release"])
        with Database(small_disk) as database:
            database.shred()  # An empty log has no room left over from earlier writes.
        with filled(small_disk):
            wait_until(lambda: "full" in agent.log() or "No space" in agent.log())
            assert listed(agent)
        agent("feedback", "i3")
        wait_until(lambda: server.items_from(agent) == ["i3"])
        assert agent.stop() == 0 and "Traceback" not in agent.log()
    finally:
        agent.kill()


def test_a_release_that_does_not_fit_leaves_room_for_feedback(server, small_disk):
    agent = Agent(small_disk).join(server, "u1")
    agent("sync")
    before = listed(agent)
    server.load("items", "\n".join(["item,title", *(f"big{n},{os.urandom(9000).hex()}" for n in range(40))]))
    with filled(small_disk, free_bytes=300_000):
        assert "No space left" in agent("sync", ok=False).stderr
        assert listed(agent) == before and shutil.disk_usage(small_disk).free > 250_000
        agent("feedback", "i3")
    assert "A new release" in agent("sync").stdout


def test_a_server_with_a_full_disk_acknowledges_nothing_that_it_has_not_stored(small_disk, new_agent, monkeypatch):
    server = import_and_train(Operator(small_disk)).start()
    try:
        agent, items = new_agent().join(server, "u1"), [f"i{n % 24}" for n in range(3000)]
        agent("sync")
        before = server.ask("user\nu1")
        queue(agent, items)
        server.rows("PRAGMA wal_checkpoint(TRUNCATE)")
        with filled(small_disk):
            assert "cannot store" in agent("sync", ok=False).stderr
            assert "disk is full" in server.log() and agent.status["queued"] == 3000
            assert "disk is full" in server.load("events", "user,item\nu1,new", ok=False)
            assert "disk is full" in server("train", ok=False).stderr
            assert server.ask("user\nu1") == before
        agent("sync")
        assert server.items_from(agent) == items and "Traceback" not in server.log()
    finally:
        server.kill()


def overwrite(path, at, content):
    with path.open("r+b") as file:
        file.seek(at)
        file.write(content)


@pytest.mark.parametrize("kind", ["model", "catalogue", "profile"])
def test_a_sync_mends_a_part_in_which_one_bit_has_rotted(agent, kind):
    [path] = (agent.folder / "release").glob(f"*.{kind}")
    good = path.read_bytes()
    overwrite(path, len(good) - 40, bytes([good[-40] ^ 1]))
    agent("sync")
    assert path.read_bytes() == good


def test_a_database_that_is_all_noise_is_set_aside(server, agent):
    before = listed(agent)
    (agent.folder / "agent.db").write_bytes(noise := random.Random(0).randbytes(50_000))
    assert listed(agent) == before
    assert (agent.folder / "damaged.db").read_bytes() == noise and "was damaged" in agent("status").stdout
    agent("feedback", "i3")
    agent("sync")
    assert server.items_from(agent) == ["i3"]


@pytest.mark.parametrize("damage", ["a page", "cut short", "a letter"])
def test_damage_costs_only_the_events_that_it_hit_and_doubles_none(server, agent, damage):
    sent, waiting = [f"sent{n}" for n in range(5)], [f"waiting{n:04}" for n in range(600)]
    queue(agent, sent)
    agent("sync")
    queue(agent, waiting)
    path = agent.folder / "agent.db"
    content = path.read_bytes()
    at = content.index(b'"waiting0500"')
    if damage == "cut short":
        os.truncate(path, at - at % PAGE_BYTES)
    else:
        overwrite(path, *((at, b"?") if damage == "a letter" else (at - at % PAGE_BYTES, bytes(PAGE_BYTES))))
    intact = [item for item in waiting if f'"{item}"'.encode() in path.read_bytes()]
    if damage == "a letter":  # It is found only while a batch is being made.
        assert "rebuilt: try again" in agent("sync", ok=False).stderr
    agent("sync")
    assert server.items_from(agent) == sent + intact and 400 < len(intact) < 600


def test_a_process_that_has_the_damaged_file_open_moves_to_the_new_one(server, agent):
    with Recommender(agent.folder) as recommender:
        recommender.feedback("i1")
        best = recommender.recommend(at=HERE, time=NOON)[0].item
        agent.rows("INSERT INTO outbox (kind, body, time_s) VALUES ('feedback', '{spoilt', 0)")
        assert len(agent.json("outbox")) == 1
        recommender.feedback(best, "never")
        assert best not in [result.item for result in recommender.recommend(at=HERE, time=NOON)]
    agent("sync")
    assert server.items_from(agent) == ["i1", best]


def test_noise_in_any_page_is_survived(agent):
    for item in ("i1", "i3"):
        agent("feedback", item)
    queue(agent, ["i5"] * 200)
    path, draw = agent.folder / "agent.db", random.Random(0)
    good = path.read_bytes()
    for start in range(0, len(good), PAGE_BYTES):
        path.write_bytes(good[:start] + draw.randbytes(PAGE_BYTES) + good[start + PAGE_BYTES :])
        assert listed(agent)
        with Recommender(agent.folder) as recommender:
            try:
                recommender.feedback("i7")
            except RebuiltError:
                recommender.feedback("i7")
        with Database(agent.folder) as database:
            assert queued_events(database)[-1]["item"] == "i7"
