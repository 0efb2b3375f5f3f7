"""Files that have rotted."""

import os
import random

import pytest

from pocketrec_agent import Recommender
from pocketrec_agent.errors import RebuiltError
from pocketrec_agent.store.database import Database
from pocketrec_agent.store.queued import queued_events
from tests.support.cafes import HERE, NOON
from tests.support.observing import listed, queue

PAGE_BYTES = 4096


def overwrite(path, at, content):
    with path.open("r+b") as file:
        file.seek(at)
        file.write(content)


@pytest.mark.parametrize("kind", ["model", "catalogue", "profile", "loaded"])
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
