import json

import pytest

from pocketrec_server.rights import family
from pocketrec_server.rights.errors import RightsError
from pocketrec_server.store import snapshot
from pocketrec_server.store.releases import current_release

NOBODY = {"trusting": [], "trusted_by": [], "asked": [], "asked_by": []}


def shared_edges(server):
    """As training sees them."""
    names = dict(server.rows("SELECT id, name FROM users"))
    with server.store() as store, store.read() as connection:
        edges = snapshot.trust(connection).filter("shared")
    return {(names[user], names[trusted]) for user, trusted in edges.select("user_id", "trusted_id").rows()}


def circle(agent):
    return json.loads(agent("family", "--json").stdout)


def test_accepting_shares_with_that_person_alone_until_either_ends_it(server, agent_of):
    server.start()
    ann, bob, eve = agent_of("ann"), agent_of("bob"), agent_of("eve")
    for asker in (ann, eve):
        asker("family", "ask", "bob")
    assert circle(bob) == NOBODY | {"asked_by": ["ann", "eve"]}
    ann("family", "accept", "bob", ok=False)
    assert shared_edges(server) == {("u0", "u1")}

    bob("family", "accept", "ann")
    bob("family", "decline", "eve")
    assert circle(ann) == NOBODY | {"trusting": [{"user": "bob", "shares": True}]}
    assert circle(eve) == NOBODY
    assert shared_edges(server) == {("u0", "u1"), ("ann", "bob")}

    bob("share", "off")
    bob("sync")
    assert circle(ann)["trusting"] == [{"user": "bob", "shares": False}]
    eve("family", "ask", "bob")
    bob("family", "accept", "eve")
    assert shared_edges(server) == {("u0", "u1"), ("eve", "bob")}

    ann("family", "end", "bob")
    bob("family", "remove", "eve")
    assert circle(ann) == circle(bob) == circle(eve) == NOBODY


def test_no_answer_tells_whether_a_person_exists(server):
    def answers(other):
        seen = []
        for action in ("accept", "decline", "remove", "end", "ask", "ask", "end"):
            try:
                seen.append(family.act(store, "u5", action, other, 0))
            except RightsError as error:
                seen.append(str(error))
        return json.dumps(seen).replace(other, "X")

    with server.store() as store:
        assert answers("u6") == answers("nobody")
        for number in range(family.MAX_OPEN_REQUESTS):
            family.act(store, "u5", "ask", f"guess{number}", 0)
        with pytest.raises(RightsError, match="end some first"):
            family.act(store, "u5", "ask", "u6", 0)
    assert server.rows("SELECT count(*) FROM users") == [(20,)]


def test_ended_trust_leaves_the_release_and_comes_back_by_neither_import_nor_restore(server, tmp_path):
    server("backup", tmp_path / "old.zip")
    with server.store() as store:
        family.act(store, "u1", "remove", "u0", 0)
        with store.read() as connection:
            assert current_release(connection).tainted
    assert "1 added, 0 already there, 1 left out" in server.load("trust", "user,trusted\nu0,u1\nu1,u0")
    server("restore", tmp_path / "old.zip", "--yes")
    assert shared_edges(server) == set()
