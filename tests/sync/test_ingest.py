import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pocketrec_server.messaging.ingest import Ingest
from pocketrec_server.settings import Settings
from pocketrec_server.store import devices
from pocketrec_server.store.database import Store
from pocketrec_server.store.names import ensure_users
from pocketrec_shared.sync import messages
from pocketrec_shared.sync.messages import Batch
from tests.support.fleet import Server

NOW = 1_800_000_000
_numbers = itertools.count()


class Rig:
    def __init__(self, folder):
        self.store = Store(Settings(folder))
        self.ingest = Ingest(self.store, lambda: NOW)
        self.rows = Server(folder).rows

    def device(self, user):
        device = f"{next(_numbers):016x}"
        with self.store.write() as connection:
            user_id = user and ensure_users(connection, [user])[user]
            devices.add_invite(connection, device, user_id, None, NOW)
            devices.add_device(connection, devices.find_invite(connection, device), device, "", NOW)
        return device

    def send(self, device, events, outbox=None):
        batch = Batch(outbox or device, events[0]["seq"], events[-1]["seq"], events)
        assert self.ingest.answer(device, "events", batch.encode()) == batch.acknowledgement()

    def column(self, sql, *parameters):
        return [row[0] for row in self.rows(sql, *parameters)]

    def stored(self, device):
        return self.column("SELECT seq FROM events WHERE device_id = ? ORDER BY seq", device)


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    rig = Rig(tmp_path_factory.mktemp("ingest"))
    yield rig
    rig.store.close()


def like(seq, **changes):
    return {"seq": seq, "time": NOW, "kind": "feedback", "offset": 0, "item": "a", "action": "like"} | changes


def undo(seq, of):
    return {"seq": seq, "time": NOW, "kind": "undo", "of": of}


def sharing(seq, on, time_s):
    return {"seq": seq, "time": time_s, "kind": "sharing", "on": on}


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 5)), max_size=6), st.permutations(range(0, 10, 2)))
def test_each_event_counts_once_in_any_order_and_with_any_repeats(rig, resent, order):
    sample = {"seq": 5, "time": NOW, "kind": "sample", "offset": 0, "sensor": "device", "data": {}}
    events = [like(1), like(2), undo(3, 1), like(4), sample, like(6, lat=99), like(7), like(8), undo(9, 4), like(10)]
    device = rig.device("ann")
    for start, length in resent + [(start, 2) for start in order]:
        rig.send(device, events[start : start + length])
    assert rig.stored(device) == [2, 7, 8, 10]
    for table in ("samples", "quarantine"):
        assert rig.column(f"SELECT count(*) FROM {table} WHERE device_id = ?", device) == [1]
    assert rig.column("SELECT first || '-' || last FROM receipts WHERE device_id = ?", device) == ["1-10"]


def test_bad_events_are_acknowledged_and_quarantined_with_their_reason(rig):
    device = rig.device("ann")
    rig.send(device, [like(1, time=NOW + 10**6), like(2), like(3, lat=1, lon=999)])
    assert rig.stored(device) == [2]
    future, position = rig.column("SELECT reason FROM quarantine WHERE device_id = ? ORDER BY id", device)
    assert "future" in future and "lon" in position


def test_an_unreadable_message_is_refused_and_not_acknowledged(rig):
    device = rig.device("ann")
    for channel, payload in (("events", b"\x09newer"), ("status", messages.encode({"nonce": "n", "status": 3}))):
        assert rig.ingest.answer(device, channel, payload)["type"] == "refused"
    assert rig.column("SELECT count(*) FROM quarantine WHERE device_id = ?", device) == [2]


def test_the_payload_cannot_name_a_user_and_a_kiosk_is_anonymous(rig):
    kiosk = rig.device(None)
    rig.send(kiosk, [like(1, user="ann", user_id=1, item="only named here")])
    assert rig.column("SELECT user_id FROM events WHERE device_id = ?", kiosk) == [None]
    assert rig.column("SELECT withheld FROM items WHERE name = 'only named here'") == [1]


def test_an_outbox_counts_once_across_its_owners_certificates_and_never_across_people(rig):
    old, new, other = rig.device("ann"), rig.device("ann"), rig.device("bob")
    rig.send(old, [like(1), like(2)], "moved")
    rig.send(other, [like(1), undo(2, 1), like(3)], "moved")
    assert (rig.stored(old), rig.stored(other)) == ([1, 2], [3])
    rig.send(new, [like(2), like(3), undo(4, 1)], "moved")
    assert (rig.stored(old), rig.stored(new)) == ([2], [3])


def test_a_late_arriving_start_of_sharing_does_not_overrule_a_later_stop(rig):
    phone, laptop = rig.device("cy"), rig.device("cy")
    shares = "SELECT shares FROM users WHERE name = 'cy'"
    rig.send(phone, [sharing(1, False, NOW - 10)])
    rig.send(laptop, [sharing(1, True, NOW - 20)])
    assert rig.column(shares) == [0]
    rig.send(laptop, [sharing(2, False, NOW - 19), sharing(3, True, NOW - 18)])
    assert rig.column(shares) == [0]
    rig.send(laptop, [sharing(4, True, NOW)])
    assert rig.column(shares) == [1]
