"""What ships does not depend on what one or two other people did alone."""

import pytest

from pocketrec_server.learning.dataset import Item
from pocketrec_server.learning.export.catalogue import build_catalogue
from pocketrec_shared.actions import Action
from pocketrec_shared.context import context_token
from pocketrec_shared.ranking.query import Query
from tests.support.world import MONDAY_S, World, dataset, event

ITEMS = [Item(name) for name in ("common", "clinic", "pharmacy", "other")]
SHARED = [event(user, "common", time_s=MONDAY_S) for user in ("me", "a", "b", "c")]


def visits(people, action=Action.CHOOSE, **context):
    places = enumerate(("clinic", "pharmacy"), 1)
    return [
        event(user, item, action, time_s=MONDAY_S + 60 * step, **context) for step, item in places for user in people
    ]


def view_of_me(events, trust=()):
    """Whether anything that reaches my device tells the clinic from an item that nobody chose."""
    person = World(dataset([*SHARED, *events], ITEMS, trust), repeats=True).person("me")
    lines = {line.item: line for line in person.recommend(Query())}
    return {
        "taste": lines["clinic"].parts["taste"] != lines["other"].parts["taste"],
        "votes": 1 in person.arrays["vote_item"],
        "factors": bool(person.arrays["factor_level"][1].any() or person.arrays["popularity_level"][1].any()),
        "pairs": any(1 in person.arrays[f"{name}_column"] for name in ("neighbour", "partner", "successor")),
    }


def test_two_people_leave_no_trace_and_three_do():
    assert not any(view_of_me(visits("ab")).values())
    assert all(view_of_me(visits("abc")).values())


def test_one_person_many_times_is_still_one():
    assert not any(view_of_me(visits("a") * 10).values())


def test_a_sensed_visit_counts_for_nobody_else():
    assert not any(view_of_me(visits("abc", Action.VISIT), [("me", "a", True)]).values())


@pytest.mark.parametrize(
    ("trust", "counts"), [(("me", "a", True), True), (("me", "a", False), False), (("a", "me", True), False)]
)
def test_a_trusted_person_counts_only_if_they_share(trust, counts):
    assert view_of_me(visits("a"), [trust]) == {"taste": False, "votes": counts, "factors": False, "pairs": False}


def test_a_stray_column_reaches_nobody_else():
    events = [row for user in "abc" for row in visits(user, email=f"{user}@example.org", weather="rain")]
    world = World(dataset([*SHARED, *events, *visits([None] * 3, email="kiosk@example.org")], ITEMS))
    shipped = world.model.plain() + world.profile("me").plain()
    assert b"email" not in shipped
    assert context_token("weather", "rain") in world.model.meta["context_tokens"]
    for token in (context_token("email", f"{user}@example.org") for user in ("a", "kiosk")):
        assert token.to_bytes(8, "little") not in shipped
        assert str(token).encode() not in shipped


def test_a_profile_holds_its_owners_history_alone():
    world = World(dataset([*SHARED, *visits("abc")], ITEMS))
    assert world.profile("me").arrays["history_item"].tolist() == [0]


def test_a_tag_needs_three_people_and_an_unapproved_item_does_not_ship():
    tags = [("a", "clinic", "my secret"), ("b", "other", "my secret"), *((user, "common", "cosy") for user in "abc")]
    items = [
        *ITEMS,
        Item("h", "Secret door", hidden=True),
        Item("org.dating.app", "Dating", category="romance", lat=1.0, lon=1.0, withheld=True),
    ]
    data = dataset([event(user, "org.dating.app") for user in "abc"], items, tags=tags)
    world = World(data)
    shipped = build_catalogue(data, MONDAY_S).plain() + world.model.plain()
    assert b"cosy" in shipped
    assert not any(word in shipped.lower() for word in (b"secret", b"dating", b"romance"))
    assert not world.model.arrays["popularity_level"][-1].any()
    assert len(world.person("a").recommend(Query())) == len(ITEMS)
