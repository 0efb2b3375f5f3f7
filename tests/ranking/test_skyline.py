"""The skyline in the graphs, against brute force."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pocketrec_server.learning.dataset import Item
from pocketrec_server.learning.export.builder import Builder
from pocketrec_server.learning.export.skyline import sort_filter_skyline, undominated
from pocketrec_shared.errors import QueryError
from pocketrec_shared.ranking.query import Limits, Moment, Query
from pocketrec_shared.runtime import Graph
from tests.support.world import CENTRE, DAY_S, MONDAY_S, World, dataset, event, ids, spot


def brute_force(points):
    def dominates(one, other):
        return one != other and all(a >= b for a, b in zip(one, other, strict=True))

    return [not any(dominates(other, point) for other in points) for point in points]


@pytest.fixture(scope="module")
def skylines():
    g = Builder({"points": np.zeros((2, 2), np.float32)})
    points = g["points"]
    # A key full of ties, so that the order among equal keys is tested too.
    scanned = sort_filter_skyline(g, points, (points.sum(0) / 3).op("Floor"))
    return Graph(g.finish({"scanned": scanned, "pairwise": undominated(points)}))


@pytest.fixture(scope="module")
def blank():
    return World(dataset(items=[Item("i0")]))


@given(
    st.integers(2, 4).flatmap(lambda axes: st.lists(st.tuples(*[st.integers(0, 4)] * axes), min_size=1, max_size=60))
)
def test_both_skylines_equal_brute_force(skylines, points):
    found = skylines({"points": np.array(points, np.float32).T})
    assert found["scanned"].tolist() == found["pairwise"].tolist() == brute_force(points)


offers = st.lists(
    st.tuples(st.sampled_from([None, 0.0, 1.0, 2.5, 9.0]), st.sampled_from([None, 0, 0.5, 1, 4]), st.booleans()),
    min_size=1,
    max_size=25,
)


def catalogue_of(offered):
    return [
        Item(
            f"i{number}",
            price=price,
            pick=pick,
            **({} if km is None else dict(zip(("lat", "lon"), spot(km), strict=True))),
        )
        for number, (price, km, pick) in enumerate(offered)
    ]


@given(offers, st.sampled_from([("near", "price"), ("price", "taste"), ("taste", "near", "price")]))
def test_tradeoffs_are_the_exact_skyline_and_unknown_is_worst(blank, offered, axes):
    found = blank.with_items(catalogue_of(offered)).person(None).tradeoffs(Query(Moment(at=CENTRE), k=100), axes)
    truth = [
        {"price": -math.inf if price is None else -price, "near": -math.inf if km is None else -km, "taste": pick}
        for price, km, pick in offered
    ]
    on_skyline = brute_force([tuple(point[axis] for axis in axes) for point in truth])
    assert sorted(ids(found)) == sorted(f"i{number}" for number, flag in enumerate(on_skyline) if flag)


@given(offers)
def test_the_list_keeps_score_order_and_marks_its_skyline(blank, offered):
    found = blank.with_items(catalogue_of(offered)).person(None).recommend(Query(Moment(at=CENTRE), k=100))
    assert len(found) == len(offered)
    assert [line.score for line in found] == sorted((line.score for line in found), reverse=True)
    points = [(*line.criteria.values(), line.distance_km is not None) for line in found]
    assert [line.skyline for line in found] == brute_force(points)


@pytest.mark.parametrize("k", [10, 100, 400])
def test_a_trained_list_marks_its_skyline(town, k):
    found = town.person("u3").recommend(Query(Moment(at=spot(1), time_s=MONDAY_S), k=k))
    assert [line.skyline for line in found] == brute_force([tuple(line.criteria.values()) for line in found])
    for line in found:
        assert line.score == pytest.approx(sum(line.criteria.values()))
        assert line.score == pytest.approx(sum(line.parts.values()), abs=1e-4)


def test_no_position_is_not_zero_zero(blank):
    person = blank.with_items([Item("i0"), Item("buoy", lat=0.0, lon=0.01)]).person(None)
    query = Query(Moment(at=(0, 0)))
    assert [(line.item, line.distance_km is None) for line in person.recommend(query)] == [
        ("buoy", False),
        ("i0", True),
    ]
    assert ids(person.recommend(replace(query, limits=Limits(radius_km=30_000)))) == ["buoy"]


def test_a_large_skyline_is_thinned_evenly_and_keeps_its_ends(blank):
    items = catalogue_of([(100.0 - step, 0.1 * step, False) for step in range(101)])
    found = blank.with_items(items).person(None).tradeoffs(Query(Moment(at=CENTRE), k=5), ("near", "price"))
    assert {line.item: line.labels for line in found} == {
        "i0": ["closest"],
        "i25": ["a balance"],
        "i50": ["a balance"],
        "i75": ["a balance"],
        "i100": ["cheapest"],
    }
    assert "5 of the 101" in found.notes[-1]


def test_tradeoffs_name_the_best_match_the_closest_and_a_friends_pick():
    items = catalogue_of([(None, 0, False), (None, 2, False), (None, 3, False), (None, 4, False)])
    events = [event("me", "i1", time_s=MONDAY_S - day * DAY_S) for day in range(1, 6)] + [event("pal", "i2")]
    person = World(dataset(events, items, [("me", "pal", True)])).person("me")
    found = person.tradeoffs(Query(Moment(at=CENTRE)))
    assert {line.item: line.labels for line in found} == {
        "i0": ["closest"],
        "i1": ["best match"],
        "i2": ["friends' pick"],
    }


@pytest.mark.parametrize("axes", [("near",), ("near", "near"), ("near", "fun"), ("near", "price", "taste", "fit")])
def test_tradeoffs_need_two_or_three_criteria(town, axes):
    with pytest.raises(QueryError, match="two or three"):
        town.person().tradeoffs(Query(), axes)


def test_tilting_scales_a_criterion_and_moves_the_list(town):
    person, moment = town.person("u3"), Moment(at=spot(2, 2), time_s=MONDAY_S)
    plain, nearby = (person.recommend(Query(moment, tilt=tilt)) for tilt in ({}, {"near": 10, "match": 0}))
    assert np.mean([line.distance_km for line in nearby]) < np.mean([line.distance_km for line in plain]) / 2
    assert {line.criteria["match"] for line in nearby} == {0}
    doubled = person.recommend(Query(moment, tilt={"habit": 2}))
    assert doubled[0].parts["habit"] == pytest.approx(2 * plain[ids(plain).index(doubled[0].item)].parts["habit"])
    assert ids(person.recommend(Query(moment, tilt={"near": 0}))) == ids(
        person.recommend(Query(replace(moment, at=None)))
    )
