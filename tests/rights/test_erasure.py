import json

from pocketrec_server.store import releases
from pocketrec_server.store.names import user_id
from pocketrec_shared.release.part import Part
from tests.support.fleet import wait_until

ANN = "ann-of-green-gables"


def files_holding(folder, *words):
    found = (path for path in folder.rglob("*") if path.is_file())
    return [path.name for path in found if any(word.encode() in path.read_bytes() for word in words)]


def voted_items(server, user):
    """What others' votes name in this person's profile, for each release that is kept."""
    with server.store() as store, store.read() as connection:
        own = user_id(connection, user)
        shipped = [releases.shipped_profile(connection, each, own) for each in releases.kept_releases(connection)]
    names = dict(server.rows("SELECT id, name FROM items"))
    return [{names[item] for item in Part.from_shipped(part).arrays["vote_item"].tolist()} for part in shipped if part]


def test_an_erasure_reaches_every_table_release_and_device_and_an_offline_one_does_not_undo_it(server, agent_of):
    events = f"user,item,mood\n{ANN},rare-place,melancholy\n{ANN},i1,\nu3,i1,"
    server.load("events", events)
    server.load("trust", f"user,trusted\nu2,{ANN}\n{ANN},u4")
    server.load("tags", f"user,item,tag\n{ANN},i1,wistful")
    server("train")
    assert "rare-place" in voted_items(server, "u2")[0]
    server.start()
    online, offline, other = agent_of(ANN), agent_of(ANN), agent_of("u2")
    for agent in (online, offline):
        agent("privacy", "add-zone", "clinic", "--at", "60.1,24.9", "--radius-m", 400)
        agent("feedback", "i3", "--context", "weather=hailstorm")
    offline("feedback", "app:secret-diary")
    other("feedback", "i2")
    other("family", "ask", "u9")
    for agent in (offline, other):
        agent("sync")
    offline("feedback", "i5")
    online.start()
    wait_until(lambda: online.status["release"] and server.rows("SELECT 1 FROM samples"))
    secrets = (ANN, "melancholy", "wistful", "hailstorm", "secret-diary", "clinic")
    assert files_holding(offline.folder, *secrets)
    assert files_holding(server.folder, *secrets) or not (server.folder / server.database).exists()  # On PostgreSQL.
    others_events = server.rows("SELECT count(*) FROM events JOIN users ON users.id = user_id WHERE name != ?", ANN)

    server("people", "erase", ANN, "--yes")

    wait_until(lambda: online.status["device"] is None)
    assert "was erased" in offline("sync", ok=False).output
    wait_until(lambda: len(voted_items(server, "u2")) == 1 and "rare-place" not in voted_items(server, "u2")[0])
    server("releases", "rollback", ok=False)
    assert online.stop() == 0 and server.stop() == 0
    for program in (server, online, offline):
        assert files_holding(program.folder, *secrets) == []
    assert (offline.status["queued"], offline.status["release"]) == (0, None)
    assert server.rows("SELECT count(*) FROM events") == others_events
    assert server.rows("SELECT sum(imported + from_devices) FROM arrivals") == others_events
    assert server.rows("SELECT id FROM devices") == [(other.device,)]
    assert server.rows("SELECT count(*) FROM trust") == server.rows("SELECT count(*) FROM trust_requests") == [(1,)]

    assert "left out, an erased person or trust that was ended: 2" in server.load("events", events)
    assert "1 left out" in server.load("trust", f"user,trusted\nu2,{ANN}")
    assert not server.rows("SELECT 1 FROM users WHERE name = ?", ANN)
    server("people", "readmit", ANN)
    assert "2 added" in server.load("events", events)


def test_a_person_sees_exports_and_erases_their_own_data_and_can_come_back(server, agent_of):
    server.start()
    agent, away, kiosk = agent_of("u1"), agent_of("u1"), agent_of(None)
    away("feedback", "i11")
    agent("feedback", "i7", "--action", "like", "--context", "weather=rain")
    agent("sync")
    assert "events: 9" in agent("my-data").stdout
    exported = json.loads(agent("my-data", "export").stdout)
    assert exported == json.loads(server("people", "export", "u1").stdout)
    assert len(exported["events"]) == 9 and exported["trusted_by"] == [{"user": "u0", "shares": True}]
    assert (exported["events"][-1]["item"], exported["events"][-1]["context"]["weather"]) == ("i7", "rain")
    assert "CERTIFICATE" not in json.dumps(exported)
    assert "nobody" in kiosk("my-data", ok=False).output

    assert "your own id" in agent("my-data", "erase", "--confirm", "u0", ok=False).output
    agent("my-data", "erase", "--confirm", "u1")
    assert "no person" in server("people", "show", "u1", ok=False).output
    assert "events: 8" in server("people", "show", "u0").stdout
    assert agent.rows("SELECT count(*) FROM feedback") == [(0,)]

    away("join", server.invite("u1"), "--replace")
    away("sync")
    agent.join(server, "u1")("feedback", "i9")
    agent("sync")
    assert [event["item"] for event in json.loads(agent("my-data", "export").stdout)["events"]] == ["i9"]
    assert len(list(agent.folder.glob("*.pem"))) == 1
