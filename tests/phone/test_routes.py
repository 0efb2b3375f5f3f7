"""Invitations, tokens and the routes, with no browser."""

import gzip
import time

import pytest

from pocketrec_server.fleet import phones
from pocketrec_server.fleet.authority import Authority
from pocketrec_server.fleet.enrolment import invite
from pocketrec_server.web.phone.app import create_phone_app
from pocketrec_shared.release.part import Part
from pocketrec_shared.sync.messages import MAX_INFLATED_BYTES
from tests.support.server_cli import Operator

TOKEN, OTHER_TOKEN = "a" * 64, "b" * 64
LATER_S = int(time.time()) + 3600


@pytest.fixture
def server(tmp_path):
    return Operator(tmp_path / "server")


@pytest.fixture
def store(server):
    with server.store() as store:
        yield store


@pytest.fixture
def client(store):
    return create_phone_app(store).test_client()


def try_code(client, code, token=TOKEN, address="192.0.2.1"):
    return client.post("/v1/join", json={"code": code, "token": token}, headers={"X-Forwarded-For": address})


def joined(client, store, user, token=TOKEN):
    device = try_code(client, phones.invite_phone(store, user, None, LATER_S).code, token).json["device"]
    return {"Authorization": f"Bearer {device}.{token}"}


def test_a_code_works_once_however_it_is_typed_and_only_hashes_are_stored(server, store, client):
    code = phones.invite_phone(store, "ann", "Ann's phone", LATER_S).code
    first = try_code(client, f" {code.lower().replace('-', ' ').replace('0', 'o').replace('1', 'l')} ")
    assert first.json["user"] == "ann"
    assert try_code(client, code).json == first.json
    assert "has been used" in try_code(client, code, OTHER_TOKEN).json["error"]
    assert "expired" in try_code(client, phones.invite_phone(store, "bo", None, 1).code, OTHER_TOKEN).json["error"]
    assert try_code(client, phones.invite_phone(store, "bo", None, LATER_S).code).status_code == 400
    stored = str(server.rows("SELECT * FROM invites") + server.rows("SELECT * FROM devices"))
    assert TOKEN not in stored
    assert code.replace("-", "") not in stored
    assert [device["name"] for device in server.json("devices")] == ["Ann's phone"]


def test_an_agents_invitation_is_no_code(server, store, client):
    token = invite(store, Authority(server.folder), ("127.0.0.1", 1, 2), "ann", None, LATER_S)
    assert try_code(client, token.secret.hex()).status_code == 403


def test_guesses_are_limited_for_each_address_and_for_all(store):
    now = [time.time()]
    client = create_phone_app(store, lambda: now[0]).test_client()
    code = phones.invite_phone(store, "ann", None, LATER_S).code
    assert [try_code(client, "wrong").status_code for _ in range(6)] == [403] * 5 + [429]
    assert try_code(client, code).status_code == 429
    others = [try_code(client, "wrong", address=f"198.51.100.{n}").status_code for n in range(100)]
    assert others == [403] * 95 + [429] * 5
    now[0] += 61
    assert try_code(client, code).status_code == 200


def test_every_route_but_joining_needs_a_live_token(server, store, client):
    own = joined(client, store, "ann")
    routes = [
        (rule.rule.replace("<digest>", "0").replace("<any(events, status):channel>", "events"), method)
        for rule in client.application.url_map.iter_rules()
        for method in rule.methods - {"HEAD", "OPTIONS"}
        if rule.rule.startswith("/v1/") and rule.rule != "/v1/join"
    ]

    def answers(headers):
        return {client.open(path, method=method, headers=headers).status_code for path, method in routes}

    assert len(routes) >= 9
    assert answers({}) == answers({"Authorization": own["Authorization"].replace(TOKEN, OTHER_TOKEN)}) == {401}
    assert client.get("/v1/me", headers=own).json["user"] == "ann"
    server("revoke", server.json("devices")[0]["id"])
    assert answers(own) == {410}


def test_a_batch_counts_once_and_bad_input_is_set_aside(server, store, client):
    own = joined(client, store, "ann")
    like = {"seq": 1, "time": 1_700_000_000, "kind": "feedback", "item": "a", "action": "like", "offset": 0}
    batch = {"outbox": "x", "first": 1, "last": 2, "events": [like, like | {"seq": 2, "action": "adore"}]}
    assert [client.post("/v1/events", json=batch, headers=own).json["type"] for _ in range(2)] == ["ack", "ack"]
    assert server.rows("SELECT (SELECT count(*) FROM events), count(*) FROM quarantine") == [(1, 1)]
    for junk in (b"", b"[1]", b"\xff", b"[" * 100_000):
        assert client.post("/v1/events", data=junk, headers=own).json["type"] == "refused"
        assert client.post("/v1/join", data=junk[:1000], content_type="application/json").status_code == 400
    assert client.post("/v1/events", data=b" " * (MAX_INFLATED_BYTES + 1), headers=own).status_code == 413


def test_a_profile_goes_to_its_owner_alone_and_into_no_cache(server, store, client):
    server.load("events", "user,item\nann,a\nbo,b\n")
    server("train")
    ann, bo = joined(client, store, "ann"), joined(client, store, "bo", OTHER_TOKEN)
    path = f"/v1/parts/{client.get('/v1/release', headers=ann).json['parts']['profile']['digest']}"
    answer = client.get(path, headers=ann)
    assert Part.from_shipped(answer.data).meta["user"] == "ann"
    assert answer.headers["Cache-Control"] == "no-store"
    assert client.get(path, headers=bo).status_code == 404


def test_the_runtime_is_served_compressed_and_nothing_else_of_the_package_is(client):
    path = "/vendor/ort-wasm-simd-threaded.wasm"
    wasm = client.get(path, headers={"Accept-Encoding": "gzip"})
    assert (wasm.mimetype, wasm.content_encoding) == ("application/wasm", "gzip")
    assert gzip.decompress(wasm.data)[:4] == client.get(path).data[:4] == b"\0asm"
    assert client.get(path, headers={"If-None-Match": wasm.headers["ETag"]}).status_code == 304
    assert "MIT License" in client.get("/vendor/LICENSE.txt").text
    assert {client.get(path).status_code for path in ("/../app.py", "/touch/__init__.py")} == {404}


def test_invite_needs_an_https_address_once(server):
    assert "--url" in server("invite", "--phone", "--user", "ann", ok=False).output
    assert "https://" in server("invite", "--phone", "--user", "ann", "--url", "http://192.0.2.1:8470", ok=False).output
    assert "no path" in server("invite", "--phone", "--user", "ann", "--url", "example.org/rec", ok=False).output
    assert "no --kiosk" in server("invite", "--phone", "--kiosk", ok=False).output
    for flags in (["--url", "Rec.Example.org/phone/"], []):
        assert server.invite("ann", "--phone", *flags).startswith("https://rec.example.org/phone/#code=")
