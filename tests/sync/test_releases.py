"""Releases on their way to devices, from a server that really trains."""

import csv
import io
import os
from dataclasses import replace

import numpy as np
import pytest

from pocketrec_agent import Recommender
from pocketrec_agent.identity import Identity
from pocketrec_agent.releases.installed import Installed
from pocketrec_agent.store.database import Database
from pocketrec_agent.store.history import HistoryReader
from pocketrec_agent.sync.https import Https
from pocketrec_server.settings import Settings
from pocketrec_server.store import releases
from pocketrec_server.store.database import Store
from pocketrec_shared.release.part import Part
from pocketrec_shared.sync.errors import RefusedError
from pocketrec_shared.sync.tls import client_context
from tests.support.cafes import HERE, import_and_train
from tests.support.fleet import wait_until

WHEN = "2026-03-04T12:00:00+02:00"


@pytest.fixture(scope="module")
def server(server):
    return import_and_train(server)


@pytest.fixture
def publish_catalogue(server):
    """Publishes the current model with a changed catalogue, and afterwards the good one again."""
    with Store(Settings(server.folder)) as store:
        with store.read() as connection:
            release = releases.current_release(connection)
            good = releases.shipped_part(connection, release.catalogue.digest, None)

        def publish(change):
            with store.write() as connection:
                releases.add_catalogue(connection, change(good), 0)

        yield publish
        publish(lambda shipped: shipped)


def with_arrays(change):
    return lambda shipped: replace(part := Part.from_shipped(shipped), arrays=change(part.arrays)).shipped()


def scores(agent):
    with Recommender(agent.folder) as recommender:
        return {result.item: result.score for result in recommender.recommend(24, at=HERE, time=WHEN)}


def on_top_of_profile(agent):
    with Database(agent.folder) as database:
        history = HistoryReader(database, Installed(agent.folder).profile_meta()["included"]).read()
    return [event.item for event in history.fresh], [event.item for event in history.undone]


def test_a_device_gives_the_servers_list(server, new_agent, tmp_path):
    agent = new_agent().join(server, "u1")
    assert "A new release" in agent("sync").stdout
    assert "No new release" in agent("sync").stdout
    (tmp_path / "queries.csv").write_text(f"user,time,lat,lon\nu1,{WHEN},{HERE[0]},{HERE[1]}\n")
    expected = [
        row["item"] for row in csv.DictReader(io.StringIO(server("recommend", tmp_path / "queries.csv").stdout))
    ]
    assert list(scores(agent))[:10] == expected
    [listed] = [entry for entry in server.json("devices") if entry["id"] == agent.device]
    assert listed["running_model"] == agent.status["release"]["model"]


def test_a_device_cannot_fetch_anothers_profile(server, new_agent):
    owner, other, kiosk = (new_agent().join(server, user) for user in ("u1", "u2", None))
    owner("sync")
    path = f"/v1/parts/{owner.status['release']['profile']}"

    def https(agent, with_certificate=True):
        identity = Identity.load(agent.folder)
        tls = client_context(identity.authority_pem, identity.credentials(agent.folder) if with_certificate else None)
        return Https("127.0.0.1", server.device_port, tls, 10)

    assert Part.from_shipped(b"".join(https(owner).chunks(path, 0))).meta["user"] == "u1"
    for client in (https(other), https(kiosk), https(owner, with_certificate=False)):
        with pytest.raises(RefusedError):
            next(client.chunks(path, 0))
    assert set(https(kiosk).json("/v1/release")["parts"]) == {"model", "catalogue"}


@pytest.mark.parametrize("spoil", [lambda shipped: shipped[:-50], with_arrays(lambda arrays: {})], ids=["cut", "empty"])
def test_a_bad_release_leaves_the_old_one_working_and_is_reported(server, new_agent, publish_catalogue, spoil):
    agent = new_agent().join(server, "u1")
    agent("sync")
    before = scores(agent), agent.status["release"], set((agent.folder / "release").iterdir())
    publish_catalogue(spoil)
    agent("feedback", "not in the catalogue")
    assert "not installed" in agent("sync", ok=False).stderr
    assert (scores(agent), agent.status["release"], set((agent.folder / "release").iterdir())) == before
    assert server.items_from(agent) == ["not in the catalogue"]
    assert "not installed" in next(line for line in server("devices").stdout.splitlines() if agent.device in line)
    publish_catalogue(lambda shipped: shipped)
    agent("sync")
    assert agent.status["release_error"] is None


def test_a_cut_download_resumes(server, new_agent, relay_to, publish_catalogue):
    size = 1_000_000
    publish_catalogue(with_arrays(lambda arrays: {**arrays, "padding": np.frombuffer(os.urandom(size), np.uint8)}))
    relay = relay_to(server.device_port)
    agent = new_agent().join(server, "u1", "--device-port", relay.port)
    relay.down_bytes = 0.7 * size
    agent("sync", ok=False)
    assert agent.status["release"] is None
    relay.down_bytes, relay.passed_down = float("inf"), 0
    agent("sync")
    assert relay.passed_down < 0.6 * size and len(scores(agent)) == 24


def test_a_sync_carries_on_when_the_release_is_replaced_during_it(server, new_agent, publish_catalogue, monkeypatch):
    chunks, editions = Https.chunks, list(range(releases.KEPT_CATALOGUES))

    def after_replacing(*arguments):
        while editions:
            publish_catalogue(with_arrays(lambda arrays: {**arrays, "edition": np.array(editions.pop())}))
        return chunks(*arguments)

    monkeypatch.setattr(Https, "chunks", after_replacing)
    agent = new_agent().join(server, "u1")
    assert "A new release" in agent("sync").stdout
    assert Installed(agent.folder).open()["catalogue"].arrays["edition"] == 0


def test_a_part_that_is_on_offer_and_refused_fails_the_sync(server, new_agent, monkeypatch):
    chunks = Https.chunks
    monkeypatch.setattr(Https, "chunks", lambda https, _, start: chunks(https, f"/v1/parts/{'0' * 64}", start))
    assert "no such part" in new_agent().join(server, "u1")("sync", ok=False).stderr


def test_a_running_agent_hears_of_a_release_that_another_process_made(server, new_agent):
    agent = new_agent().join(server, "newcomer").start()
    wait_until(lambda: agent.status["release"])
    with Recommender(agent.folder) as recommender:
        assert recommender.recommend()[0].fallback
        agent("feedback", "i3")
        assert not recommender.recommend()[0].fallback
        agent("sync")
        server("train", "--repeats")
        wait_until(lambda: "profile" in agent.status["release"])
        listed = {result.item: result.score for result in recommender.recommend(24, at=HERE, time=WHEN)}
        assert listed == scores(agent)


def test_nothing_counts_twice_for_a_person_with_two_devices(server, new_agent):
    phone, laptop = (new_agent().join(server, "u4") for _ in range(2))

    def train_and_sync():
        server("train", "--repeats")
        phone("sync")
        laptop("sync")

    def give(agent, item):
        agent("feedback", item, "--action", "like", "--time", "2026-03-01T09:00")

    give(phone, "i1")
    give(phone, "i3")
    give(laptop, "i5")
    phone("sync")
    train_and_sync()  # The laptop's like reached the server only after the training.
    assert (on_top_of_profile(phone), on_top_of_profile(laptop)) == (([], []), (["i5"], []))
    assert scores(laptop)["i5"] > scores(phone)["i5"]

    liked = scores(phone)["i1"]
    phone("undo", "i1")
    assert on_top_of_profile(phone) == ([], ["i1"])
    assert scores(phone)["i1"] < liked
    phone("sync")
    train_and_sync()
    # A device that never gave feedback has the profile alone, so it shows what counting once gives.
    untouched = new_agent().join(server, "u4")
    untouched("sync")
    assert scores(phone) == scores(laptop) == scores(untouched)


def test_a_kiosk_forgets_its_visitor_and_reports_them_anonymously(server, new_agent, monkeypatch):
    kiosk = new_agent().join(server, None)
    kiosk("sync")
    before = scores(kiosk)
    kiosk("feedback", "i2", "--action", "never")
    assert "i2" not in scores(kiosk)
    monkeypatch.setenv("POCKETREC_AGENT_KIOSK_IDLE_S", "0.000001")
    assert scores(kiosk) == before
    kiosk("undo", ok=False)
    kiosk("sync")
    assert server.rows("SELECT user_id, action FROM events WHERE device_id = ?", kiosk.device) == [(None, "never")]


def test_a_joined_device_refuses_another_persons_pack(server, new_agent, tmp_path):
    server("pack", "--user", "u2", tmp_path / "pack")
    agent = new_agent().join(server, "u1")
    assert "profile of 'u2'" in agent("install", tmp_path / "pack", ok=False).stderr
    assert agent.status["release"] is None
