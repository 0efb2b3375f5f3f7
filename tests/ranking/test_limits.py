"""Hard limits hold on every path, and a short list says why."""

from dataclasses import replace
from datetime import datetime

import pytest

from pocketrec_agent.moments import stated_moment
from pocketrec_agent.sensing.current import situation_in
from pocketrec_agent.settings import load_settings
from pocketrec_server.learning.dataset import Item
from pocketrec_shared.actions import Action
from pocketrec_shared.errors import QueryError
from pocketrec_shared.ranking.query import SCANNED_AT_ONCE, Feedback, Limits, Moment, Query
from tests.support.world import CENTRE, DAY_S, HOUR_S, MONDAY_S, World, dataset, event, ids, spot

NOON = Moment(at=CENTRE, time_s=MONDAY_S + 10 * HOUR_S, link_kbps=100, memory_mb=512)
LIMITS = Limits(2, ["Cafe", "bar"], 10, exclude=["excluded"], repeats=True, repeats_by_category={"bar": False})


def place(name, km=0.5, **facts):
    lat, lon = spot(km)
    return Item(name, **{"title": f"tea {name}", "category": "cafe", "lat": lat, "lon": lon, "price": 5.0} | facts)


#: Each fails the one limit that it is named after, and would top any list otherwise.
BARRED = [
    place("hidden", 0, pick=True, hidden=True),
    place("category", 0, pick=True, category="museum"),
    place("price", 0, pick=True, price=10.5),
    place("closed", 0, pick=True, opening_hours="Mo-Su 18:00-23:00"),
    place("link", 0, pick=True, app_class="real-time"),
    place("memory", 0, pick=True, min_memory_mb=1024),
    place("radius", 2.01, pick=True),
    place("closure", 0, pick=True, closures=((MONDAY_S, MONDAY_S + DAY_S),)),
    place("never", 0, pick=True),
    place("excluded", 0, pick=True),
    place("repeat", 0, pick=True, category="bar"),
]


@pytest.fixture(scope="module")
def world():
    items = [place("anchor", 1.99, price=10.0), place("fine", 1.5), *BARRED, Item("unrelated")]
    events = [event(user, item.id) for user in "abc" for item in items[:-1]] + [event("d", "unrelated")]
    return World(
        dataset([*events, event("me", "repeat"), event("me", "fine"), event("me", "never", Action.NEVER)], items)
    )


PATHS = {
    "recommend": lambda person, query: person.recommend(query),
    "long list": lambda person, query: person.recommend(replace(query, k=500)),
    "tradeoffs": lambda person, query: person.tradeoffs(query),
    "search": lambda person, query: person.search("tea", query),
    "similar": lambda person, query: person.similar("anchor", query),
    "together": lambda person, query: person.together("anchor", query),
}


@pytest.mark.parametrize("path", PATHS)
def test_every_limit_holds_on_every_path(world, path):
    found = ids(PATHS[path](world.person("me"), Query(NOON, LIMITS)))
    assert "fine" in found
    assert set(found) <= {"fine", "anchor"}


@pytest.mark.parametrize("path", PATHS)
def test_an_empty_list_says_why(world, path):
    found = PATHS[path](world.person("me"), Query(NOON, Limits(radius_km=0.1, max_price=1)))
    assert found == []
    assert "leave none" in found.notes[-1]
    assert "outside the radius" in found.notes[-1]


@pytest.mark.parametrize("item", [item.id for item in BARRED])
def test_why_not_names_the_limit(world, item):
    answer = world.person("me").why_not(item, Query(NOON, LIMITS))
    assert (answer.limits, answer.rank) == ([item], None)


def test_why_not_names_what_beat_an_item(town):
    person, query = town.person("u1"), Query(NOON, k=3)
    whole = ids(person.recommend(replace(query, k=400)))
    answer = person.why_not(whole[250], query)
    assert (answer.rank, answer.beaten_by, answer.limits) == (251, whole[:3], [])
    assert "number 251" in answer.message
    assert "on the list, at number 1" in person.why_not(whole[0], query).message
    with pytest.raises(QueryError, match="no item 'nothing'"):
        person.why_not("nothing", query)


def test_pages_make_up_the_whole_list(town):
    person = town.person("u1")
    whole = person.recommend(Query(NOON, k=1000))
    pages = [line for offset in range(0, 450, 30) for line in person.recommend(Query(NOON, k=30, offset=offset))]
    assert len(set(ids(whole))) == 400
    assert [(line.item, line.skyline) for line in pages] == [(line.item, line.skyline) for line in whole]
    assert [line.score for line in whole] == sorted((line.score for line in whole), reverse=True)


def test_equal_scores_keep_catalogue_order():
    names = [f"i{number}" for number in range(300)]
    person = World(dataset(items=[Item(name) for name in names])).person()
    assert ids(person.recommend(Query(k=300))) == names
    assert ids(person.recommend(Query(k=10, offset=20))) == names[20:30]


def test_an_unknown_price_is_not_free(world):
    person = world.with_items([*world.dataset.items, place("free", price=0.0), place("unknown", price=None)]).person(
        None
    )
    assert ids(person.recommend(Query(limits=Limits(max_price=0)))) == ["free"]


def test_repeats_default_to_what_was_trained():
    items = [Item("latte", category="cafe"), Item("mona", category="museum"), Item("new", category="museum")]
    data = dataset([event("me", "latte"), event("me", "mona")], items)
    person = World(data, repeats=False, repeats_by_category={"Cafe": True}).person("me")
    assert set(ids(person.recommend(Query()))) == {"latte", "new"}
    assert ids(person.recommend(Query(limits=Limits(repeats=False)))) == ["new"]
    assert len(person.recommend(Query(limits=Limits(repeats=True)))) == 3


@pytest.mark.parametrize(
    ("moment", "offered"),
    [
        (Moment(), {"video", "call", "page", "download", "cached"}),
        (Moment(link_kbps=100), {"call", "page", "download", "cached"}),
        (Moment(link_kbps=0), {"download", "cached"}),
        (Moment(context={"network": "none"}), {"download", "cached"}),
    ],
)
def test_an_item_needs_the_link_of_its_class(world, moment, offered):
    classes = {"video": "real-time", "call": "conversational", "page": "interactive", "download": "non-real-time"}
    items = [Item(name, category="app", app_class=app_class) for name, app_class in classes.items()]
    items.append(Item("cached", category="app", app_class="real-time", min_kbps=0))
    person = world.with_items([*world.dataset.items, *items]).person(None)
    assert set(ids(person.recommend(Query(moment, Limits(categories=["app"]))))) == offered


@pytest.mark.parametrize(
    ("facts", "when", "is_open"),
    [
        ({"opening_hours": "Mo-Fr 09:00-17:00"}, "2027-01-04T09:00+02:00", True),
        ({"opening_hours": "Mo-Fr 09:00-17:00"}, "2027-01-04T08:59+02:00", False),
        ({"opening_hours": "Mo-Fr 09:00-17:00"}, "2027-01-04T17:00+02:00", False),
        ({"opening_hours": "Mo-Fr 09:00-17:00"}, "2027-03-29T09:00+03:00", True),
        ({"opening_hours": "Mo-Fr 09:00-17:00; PH off"}, "2027-01-06T12:00+02:00", False),
        ({"opening_hours": "Fr 22:00-04:00"}, "2027-01-09T03:00+02:00", True),
        ({"opening_hours": "24/7"}, "2027-02-01T00:00Z", True),
        ({"opening_hours": "Mo 09:00-10:00", "timezone": "Asia/Tokyo"}, "2027-01-04T09:30+09:00", True),
        (
            {"opening_hours": "Mo 09:00-10:00", "timezone": "Asia/Tokyo", "lat": None, "lon": None},
            "2027-01-04T09:30Z",
            False,
        ),
        ({"opening_hours": "Mo 09:00-10:00", "lat": None, "lon": None}, "2027-01-04T15:00Z", None),
        ({"opening_hours": "whenever the owner is in"}, "2027-01-04T03:00Z", None),
        ({"opening_hours": 'Mo-Su unknown "call first"'}, "2027-01-04T03:00Z", None),
        ({"opening_hours": "Mo-Fr 09:00-17:00"}, "2027-09-05T03:00Z", None),
        ({"opening_hours": "Mo-Fr 09:00-17:00"}, "1969-12-31T03:00Z", None),
    ],
)
def test_hours_are_read_in_the_places_zone_and_unknown_is_not_closed(world, facts, when, is_open):
    person = world.with_items([*world.dataset.items, place("shop", category="shop", **facts)]).person(None)
    moment = Moment(time_s=int(datetime.fromisoformat(when).timestamp()))
    assert [line.open for line in person.recommend(Query(moment, Limits(categories=["shop"], open_now=False)))] == [
        is_open
    ]
    assert len(person.recommend(Query(moment, Limits(categories=["shop"])))) == (is_open is not False)


def test_a_radius_reaches_across_longitude_180(world):
    person = world.with_items([*world.dataset.items, Item("isle", lat=-16.8, lon=-179.99)]).person(None)
    (line,) = person.recommend(Query(Moment(at=(-16.8, 179.99)), Limits(radius_km=3)))
    assert (line.item, line.distance_km) == ("isle", pytest.approx(2.129, abs=0.005))


def test_never_again_holds_until_it_is_undone_or_liked(world):
    never = Feedback("never", Action.NEVER)
    assert "never" in ids(world.person("me", [Feedback("never", Action.LIKE)]).recommend(Query(k=20)))
    assert "never" not in ids(world.person("me", [Feedback("never", Action.CHOOSE)]).recommend(Query(k=20)))
    assert "never" in ids(world.person("me", undone=[never]).recommend(Query(k=20)))


def test_a_stated_position_has_the_local_time_of_the_places_there(world, tmp_path):
    shops = [Item("tokyo", lat=35.68, lon=139.77, timezone="Asia/Tokyo"), place("here", timezone="Europe/Helsinki")]
    places, settings = world.with_items([*world.dataset.items, *shops]).catalogue, load_settings(tmp_path, {})
    for when in ("2027-01-04T00:00Z", "2027-01-04T09:00", MONDAY_S):
        moment = stated_moment(situation_in(tmp_path, settings.sensing), (35.7, 139.7), when, None, places)
        assert (moment.time_s, moment.utc_offset_s) == (MONDAY_S, 9 * HOUR_S)
    assert places.zone_near(0, 0) is None


def test_a_large_catalogue_is_not_scanned_for_a_why_not_or_a_quick_skyline(world):
    far = [Item(f"far{number}", lat=61.0, lon=25.0 + number / 1e5, price=9.0) for number in range(SCANNED_AT_ONCE)]
    person = world.with_items([*world.dataset.items, *far, Item("bargain", lat=0.0, lon=1.0, price=0.0)]).person(None)
    query = Query(NOON, k=3)
    deep, near_top = (person.why_not(item, query) for item in ("bargain", person.recommend(Query(NOON, k=20))[-1].item))
    assert (deep.rank, deep.beaten_by, near_top.rank) == (None, ids(person.recommend(query)), 20)
    assert "below number 60" in deep.message
    assert "bargain" in ids(person.tradeoffs(query, ("match", "price")))
    assert "bargain" not in ids(person.tradeoffs(query, ("match", "price"), shortlist_only=True))
