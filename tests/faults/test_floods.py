"""One faulty device, and what it can do to the others and to the model."""

import json
import zlib

import pytest

from pocketrec_agent.identity import Identity
from pocketrec_agent.settings import load_settings
from pocketrec_agent.store.database import Database
from pocketrec_agent.store.outbox import Outbox
from pocketrec_agent.sync.exchange import Exchange
from pocketrec_agent.sync.meter import Meter
from pocketrec_server.importing.datasets import stored_dataset
from pocketrec_server.importing.floods import MAX_CONTEXT_VALUES, MAX_EVENTS_A_DAY, MAX_REPEATS_A_DAY
from pocketrec_server.messaging.allowance import BURST_MESSAGES, Allowance
from pocketrec_server.store.ingest import MAX_CONTEXT_NAMES_PER_DEVICE
from pocketrec_shared.actions import Action
from pocketrec_shared.sync import topics
from pocketrec_shared.sync.connection import Connection
from pocketrec_shared.sync.tls import client_context
from tests.support.fleet import wait_until
from tests.support.observing import queue
from tests.sync.test_ingest import NOW, Rig, like


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path)
    yield rig
    rig.store.close()


def send_all(rig, device, events):
    numbered = [event | {"seq": seq} for seq, event in enumerate(events, 1)]
    for start in range(0, len(numbered), 1000):
        rig.send(device, numbered[start : start + 1000])


def test_an_allowance_gives_its_burst_and_then_its_rate():
    now_s = 1000.0
    allowance = Allowance(per_s=4, burst=8, clock=lambda: now_s)
    assert [allowance.take() for _ in range(10)] == [0] * 8 + [0.25] * 2
    now_s += 1
    assert [allowance.take() for _ in range(5)] == [0] * 4 + [0.25]
    now_s += 10**6
    assert [allowance.take() for _ in range(9)] == [0] * 8 + [0.25]


def test_a_device_that_babbles_holds_up_no_other_and_is_heard_again_later(server, agent, new_agent):
    babbler, bomb = new_agent().join(server, "u2"), b"\x01" + zlib.compress(bytes(50_000_000))
    identity = Identity.load(babbler.folder)
    tls = client_context(identity.authority_pem, identity.credentials(babbler.folder))
    noted = "SELECT count(*) FROM quarantine WHERE device_id = ?"
    with Connection("127.0.0.1", server.mqtt_port, tls, identity.device, [topics.down(identity.device)], 20) as link:
        for number in range(20_000):
            link.publish(topics.up(identity.device, topics.EVENTS), bomb if number < 20 else b"junk")
        agent("feedback", "i3")
        agent("sync")
        assert server.items_from(agent) == ["i3"]
        wait_until(lambda: link.receive(0.01) and server.rows(noted, identity.device)[0][0] >= BURST_MESSAGES)
        assert server.rows(noted, identity.device)[0][0] < 1000
        # It comes back while thousands of its old packets still wait to be read.
        babbler("feedback", "i5")
        babbler("sync")
    assert server.items_from(babbler) == ["i5"]


def test_a_heartbeat_that_cannot_be_sent_blocks_no_event(server, agent):
    queue(agent, ["i3"])
    settings, identity = load_settings(agent.folder, {}), Identity.load(agent.folder)
    with (
        Database(agent.folder) as database,
        Exchange(settings, identity, Outbox(database, 100), Meter(), lambda: {"still": float("nan")}) as exchange,
    ):
        assert exchange.sync().sent == 1
    [seen] = [device for device in server.json("devices") if device["id"] == agent.device]
    assert "finite" in seen["status"]["faults"]["heartbeat"]


def test_a_stuck_button_is_stored_and_hardly_counts(rig):
    send_all(rig, rig.device(None), [like(0, item="stuck")] * 5000 + [like(0, item="other")])
    send_all(rig, rig.device(None), [like(0, item="stuck", time=NOW - day * 86_400) for day in range(40)])
    data = stored_dataset(rig.store)
    counted = [data.items[item].id for item in data.events.item]
    assert (counted.count("stuck"), counted.count("other")) == (MAX_REPEATS_A_DAY + 40, 1)
    assert rig.column("SELECT count(*) FROM events") == [5041]


def test_a_flood_over_many_items_is_cut_and_hides_no_never(rig):
    send_all(rig, rig.device("ann"), [like(0, action="never")] + [like(0, item=f"i{n}") for n in range(5000)])
    events = stored_dataset(rig.store).events
    assert len(events) == MAX_EVENTS_A_DAY + 1 and events.action[0] == Action.NEVER


def test_a_device_cannot_add_context_names_without_end(rig):
    device, names = rig.device("ann"), [f"name{n}" for n in range(1500)]
    send_all(rig, device, [like(0, context={"weather": "rain", name: "x"}) for name in names])
    contexts = [json.loads(text) for text in rig.column("SELECT context FROM events")]
    assert len(contexts) == len(names) and all(context["weather"] == "rain" for context in contexts)
    assert len({name for context in contexts for name in context}) == MAX_CONTEXT_NAMES_PER_DEVICE
    assert "context names" in rig.column("SELECT reason FROM quarantine")[0]


def test_a_device_cannot_add_context_values_without_end(rig):
    noise = [{f"name{k}": str(n) for k in range(20)} for n in range(600)]
    contexts = [*noise, {"weather": "rain"}, {"weather": "rain"}]
    send_all(rig, rig.device("ann"), [like(0, item=f"i{n}", context=each) for n, each in enumerate(contexts)])
    data = stored_dataset(rig.store)
    assert len(data.events) == len(contexts) and data.context["weather"] == ["rain"]
    assert MAX_CONTEXT_VALUES - 20 <= sum(map(len, data.context.values())) <= MAX_CONTEXT_VALUES
