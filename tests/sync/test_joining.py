import socket
import stat
import urllib.request
from dataclasses import replace

import pytest

from pocketrec_agent.identity import Identity
from pocketrec_agent.sync.https import Https
from pocketrec_shared.sync.errors import RefusedError
from pocketrec_shared.sync.tls import client_context
from pocketrec_shared.sync.token import Token
from tests.support.fleet import wait_until


def test_serve_is_healthy_and_shows_the_password(server):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert direct.open(f"http://127.0.0.1:{server.port}/healthz").status == 200
    wait_until(lambda: "password" in server.log())


def test_a_token_works_once(server, new_agent):
    token, first, second = server.invite("ann"), new_agent(), new_agent()
    first("join", token)
    assert first.status["user"] == "ann"
    assert "has been used" in second("join", token, ok=False).stderr
    assert "has been used" in first("join", token, "--replace", ok=False).stderr
    assert second.status["device"] is None
    first("sync")


def test_a_join_whose_answer_was_lost_can_be_repeated(server, new_agent, relay_to):
    relay, agent = relay_to(server.device_port), new_agent()
    token = server.invite("lost", "--device-port", relay.port, "--name", "lost answer")

    def enrolled():
        return server.rows("SELECT id FROM devices WHERE name = 'lost answer'")

    relay.cut_if = enrolled
    agent("join", token, ok=False)
    relay.cut_if = None
    agent("join", token)
    assert enrolled() == [(agent.device,)]


def test_an_expired_token_is_refused(server, new_agent):
    token = server.invite("ann", "--name", "late")
    server.rows("UPDATE invites SET expires_s = 1 WHERE name = 'late'")
    assert "expired" in new_agent()("join", token, ok=False).stderr


def test_the_secret_is_not_sent_to_another_server(server, new_agent):
    token = server.invite("ann")
    for_another = replace(Token.decode(token), authority_sha256=bytes(32)).encode()
    assert "not the one that made" in new_agent()("join", for_another, ok=False).stderr
    new_agent()("join", token)


def test_keys_and_databases_are_their_owners_alone(server, new_agent):
    agent = new_agent().join(server, "ann")
    secrets = [*agent.folder.glob("*.pem"), agent.folder / "agent.db", *(server.folder / "keys").iterdir()]
    assert len(secrets) == 5
    assert {stat.S_IMODE(path.stat().st_mode) for path in secrets} == {0o600}


def test_joining_again_keeps_events_for_the_same_person_alone(server, new_agent):
    agent = new_agent().join(server, "ann")
    agent("feedback", "kept")
    assert "--replace" in agent("join", server.invite("ann"), ok=False).stderr
    agent("join", server.invite("ann"), "--replace")
    agent("sync")
    assert server.items_from(agent) == ["kept"]
    agent("feedback", "ann's own")
    agent("join", server.invite("bob"), "--replace")
    agent("feedback", "bob's own")
    agent("sync")
    assert server.items_from(agent) == ["bob's own"]


def test_a_revoked_device_is_told_so_and_keeps_its_events(server, new_agent):
    agent = new_agent().join(server, "ann", "--name", "stolen")
    agent("feedback", "a")
    server("revoke", "stolen")
    assert "revoked" in agent("sync", ok=False).stderr
    assert (agent.status["queued"], server.items_from(agent)) == (1, [])
    identity = Identity.load(agent.folder)
    tls = client_context(identity.authority_pem, identity.credentials(agent.folder))
    with pytest.raises(RefusedError, match="revoked"):
        Https("127.0.0.1", server.device_port, tls, 10).json("/v1/release")
    assert "revoked" in next(line for line in server("devices").stdout.splitlines() if "stolen" in line)


@pytest.mark.parametrize("asked", [{}, {"secret": "zz", "request": ""}, {"secret": "00", "request": "junk"}])
def test_a_malformed_enrolment_gets_a_message(server, asked):
    tls = client_context((server.folder / "keys" / "authority.crt").read_text())
    with pytest.raises(RefusedError, match="request"):
        Https("127.0.0.1", server.device_port, tls, 10).json("/v1/enrol", asked)


def test_a_silent_client_holds_up_nobody(server, new_agent):
    with socket.create_connection(("127.0.0.1", server.device_port)):
        new_agent().join(server, "ann")("sync")  # An agent here gives up sooner than the server would.
