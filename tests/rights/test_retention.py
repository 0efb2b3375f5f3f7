import time

from pocketrec_server.messaging.ingest import Ingest
from pocketrec_shared.sync import topics
from pocketrec_shared.sync.messages import Batch
from tests.support.fleet import wait_until

DAY_S = 86_400


def test_old_samples_and_positions_expire_but_not_the_choices_or_what_a_kiosk_last_said(server, agent_of):
    server.start()
    person, kiosk = agent_of("u2").device, agent_of(None).device
    server.stop()
    now_s = int(time.time())
    bodies = [
        {"time": now_s - days * DAY_S, "offset": 0} | body
        for days in (120, 100, 40)
        for body in (
            {"kind": "sample", "sensor": "location" if days > 40 else "network", "data": {"days": days}},
            {"kind": "feedback", "item": "i1", "action": "like", "lat": 60, "lon": days, "context": {"place": "work"}},
        )
    ]
    batch = Batch("outbox", 1, len(bodies), [body | {"seq": seq} for seq, body in enumerate(bodies, 1)])
    with server.store() as store:
        for device in (person, kiosk):
            assert Ingest(store).answer(device, topics.EVENTS, batch.encode())["type"] == "ack"

    def left(device):
        samples = server.rows("SELECT value ->> 'days' FROM samples WHERE device_id = ? ORDER BY id", device)
        events = server.rows("SELECT lon FROM events WHERE device_id = ? AND context IS NOT NULL ORDER BY seq", device)
        return [int(days) for (days,) in samples], [lon for (lon,) in events]

    server.start()
    wait_until(lambda: left(person) == ([40], [None, None, 40]))
    assert "samples: 1, positions: 1" in server("retention", 30).stdout
    assert left(person) == ([], [None, None, None])
    assert left(kiosk) == ([100, 40], [120, 100, 40])
    assert "30 days" in server("retention").stdout
