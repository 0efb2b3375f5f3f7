import random
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pocketrec_agent.clock import Stamp
from pocketrec_agent.errors import AgentError, StoreError
from pocketrec_agent.store.database import Database
from pocketrec_agent.store.history import HistoryReader
from pocketrec_agent.store.journal import Journal
from pocketrec_agent.store.outbox import KEEP_S, Outbox
from pocketrec_agent.store.queued import queued_count, queued_events
from pocketrec_shared.actions import Action
from pocketrec_shared.ranking.query import Feedback, Moment
from pocketrec_shared.sync.errors import ProtocolError
from pocketrec_shared.sync.events import sample_body
from pocketrec_shared.sync.messages import MAX_PACKET_BYTES

NOW = 1_800_000_000
STAMP = Stamp(NOW)


@pytest.fixture
def outbox(tmp_path):
    with Database(tmp_path) as database:
        yield Outbox(database, max_events=10, clock=lambda: 0)


def give(outbox, item, stamp=STAMP, action=Action.CHOOSE):
    Journal(outbox).record(Feedback(item, action), Moment(), stamp, NOW)


def sense(outbox, count, reading=None):
    outbox.add([(STAMP, sample_body("device", reading or {"n": n}, 0)) for n in range(count)])


def send(outbox):
    outbox.acknowledge(batch := outbox.next_batch(), NOW)
    return batch


def own(outbox, up_to=0):
    included = {outbox.database.get("outbox"): [[1, up_to]] if up_to else []}
    return HistoryReader(outbox.database, included).read()


def test_events_stay_until_acknowledged_and_numbers_are_never_used_again(outbox):
    give(outbox, "a")
    assert outbox.next_batch() == outbox.next_batch()
    send(outbox)
    assert outbox.next_batch() is None
    outbox.expire(NOW + KEEP_S - 1)
    assert outbox.database.rows("SELECT seq FROM outbox") == [(1,)]
    outbox.expire(NOW + KEEP_S + 1)
    assert outbox.database.rows("SELECT seq FROM outbox") == []
    give(outbox, "b")
    assert [event["seq"] for event in outbox.next_batch().events] == [2]


def test_a_full_outbox_drops_old_samples_before_any_feedback_and_counts_them(outbox):
    give(outbox, "oldest")
    sense(outbox, 15)
    assert [event.get("item") or event["data"]["n"] for event in queued_events(outbox.database)] == [
        "oldest",
        *range(6, 15),
    ]
    assert outbox.database.get("dropped") == {"samples": 6}
    for n in range(11):
        give(outbox, f"item{n}")
    assert outbox.database.get("dropped") == {"samples": 15, "feedback": 2}
    batch = send(outbox)
    assert (batch.first, batch.last, len(batch.events)) == (1, 27, 10)
    assert [event.item for event in own(outbox, up_to=27).fresh] == ["oldest", "item0"]


def test_a_batch_always_fits_a_packet(outbox):
    for seed in range(10):
        sense(outbox, 1, {"noise": random.Random(seed).randbytes(16_000).hex()})
    while queued_count(outbox.database):
        assert len(send(outbox).encode()) < MAX_PACKET_BYTES / 2


def test_a_bad_event_leaves_no_trace(outbox):
    with pytest.raises(ProtocolError):
        give(outbox, " ")
    assert (queued_count(outbox.database), own(outbox).fresh) == (0, [])


def test_times_are_put_right_once_the_time_is_known(outbox):
    give(outbox, "may be on the server", Stamp(1000, "this", 10))
    outbox.next_batch()
    give(outbox, "wrong", Stamp(1010, "this", 20))
    give(outbox, "right", Stamp(NOW - 65, "this", 30))
    give(outbox, "stated", Stamp(5))
    give(outbox, "earlier boot", Stamp(NOW - 9999, "earlier", 20))
    give(outbox, "earlier boot, ahead", Stamp(NOW + 10**8, "earlier", 30))
    outbox.learn_time(Stamp(NOW, "this", 100))
    give(outbox, "still wrong", Stamp(1200, "this", 210))
    expected = [1000, NOW - 80, NOW - 65, 5, NOW - 9999, NOW - 100, NOW + 110]
    assert [event["time"] for event in queued_events(outbox.database)] == expected
    assert [event.moment.time_s for event in own(outbox).fresh] == sorted(expected)


def test_own_feedback_is_kept_until_a_profile_includes_it(outbox):
    give(outbox, "included")
    give(outbox, "never", action=Action.NEVER)
    give(outbox, "not yet")
    send(outbox)
    Journal(outbox).expire({outbox.database.get("outbox"): [[1, 2]]}, NOW + 2 * KEEP_S)
    assert [event.item for event in own(outbox).fresh] == ["never", "not yet"]


def test_a_reader_puts_what_was_added_since_in_the_order_of_time(outbox):
    reader = HistoryReader(outbox.database, {})
    for number, time_s in enumerate((5, 9, 7, 1, 7)):
        give(outbox, str(number), Stamp(time_s))
        assert reader.read() == own(outbox)
    assert [event.item for event in reader.read().fresh] == ["3", "0", "2", "4", "1"]


@pytest.fixture(scope="module")
def reused(tmp_path_factory):
    with Database(tmp_path_factory.mktemp("reused")) as database:
        database.connection.execute("PRAGMA synchronous=OFF")
        yield Outbox(database, 1000)


@given(st.lists(st.sampled_from(["give", "give", "undo", "send", "lose the acknowledgement", "train"]), max_size=25))
def test_with_any_profile_each_standing_event_counts_once(reused, steps):
    reused.start_afresh()
    standing, on_server, received, profile, included = [], {}, 0, [], 0
    for number, step in enumerate(steps):
        if step == "give":
            give(reused, str(number))
            standing.append(str(number))
        elif step == "undo" and standing:
            assert Journal(reused).undo(None, STAMP).item == standing.pop()
        elif step == "train":
            profile, included = list(on_server.values()), received
        elif step != "undo" and (batch := reused.next_batch()):
            for event in (event for event in batch.events if event["seq"] > received):
                if event["kind"] == "undo":
                    del on_server[event["of"]]
                else:
                    on_server[event["seq"]] = event["item"]
            received = batch.last
            if step == "send":
                reused.acknowledge(batch, NOW)
        history = own(reused, included)
        counted = profile + [event.item for event in history.fresh]
        for event in history.undone:
            counted.remove(event.item)
        assert counted == standing


def test_a_batch_can_be_made_while_the_one_before_it_is_on_its_way(outbox):
    give(outbox, "first")
    first = outbox.next_batch()
    assert outbox.next_batch(first.last) is None
    give(outbox, "second")
    second = outbox.next_batch(first.last)
    assert second.first == first.last + 1 and [event["item"] for event in second.events] == ["second"]
    assert outbox.next_batch().events == first.events + second.events


def test_undo_with_nothing_to_undo_says_so(outbox):
    with pytest.raises(AgentError, match="no feedback on 'a'"):
        Journal(outbox).undo("a", STAMP)


@pytest.mark.parametrize("mostly_promptly", [False, True])
def test_only_a_prompt_write_leaves_its_flush_for_later(tmp_path, mostly_promptly):
    normal, full = 1, 2
    with Database(tmp_path, mostly_promptly=mostly_promptly) as database:
        for block, level in [(database.write, full), (database.write_promptly, normal)] * 2:
            with block():
                assert database.rows("PRAGMA synchronous") == [(level,)]
        assert database.rows("PRAGMA synchronous") == [(normal if mostly_promptly else full,)]


def test_a_newer_database_gets_a_message(tmp_path):
    with closing(sqlite3.connect(tmp_path / "agent.db")) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(StoreError, match="newer"):
        Database(tmp_path)
