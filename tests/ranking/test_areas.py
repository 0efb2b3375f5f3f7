"""The shortcuts of a large catalogue give what the plain way gives."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pocketrec_server.learning.blend import rough
from pocketrec_server.learning.dataset import Item
from pocketrec_server.learning.export.areas import FEW_ITEMS, NEAREST_KM, PLACELESS_KM, Areas, by_area, load_areas
from pocketrec_server.learning.export.builder import Builder
from pocketrec_server.learning.export.distance import in_space
from pocketrec_server.learning.export.limits import BARRED
from pocketrec_shared.actions import Action
from pocketrec_shared.ranking.query import Feedback, Limits, Moment, Query
from pocketrec_shared.runtime import Graph
from tests.support.world import HOUR_S, MONDAY_S, World, ids, spot

WANTED = 12
#: A city, both sides of longitude 180, a pole, and nowhere.
CENTRES = [(60.17, 24.94), (-17.0, 179.99), (-17.0, -179.99), (89.9, 0.0), (np.nan, np.nan)]


def inputs(lat, lon, here, scores, slope):
    floats = {"item_lat": lat, "item_lon": lon, "lat": here[:1], "lon": here[1:], "scores": scores, "slope": [slope]}
    return {name: np.array(values, np.float32) for name, values in floats.items()} | {"item_kind": np.zeros(len(lat))}


@pytest.fixture(scope="module")
def search():
    example = inputs([0], [0], (0, 0), [0], -1)
    g = Builder(example)
    points = in_space(g["item_lat"], g["item_lon"])
    areas = load_areas(g, points, g["scores"] > 3)
    load = Graph(g.finish({"item_point": points, "here": in_space(g["lat"], g["lon"]), **areas}))
    g = Builder(example | load(example))
    areas = Areas(g, g["here"])
    scores = by_area(g, g["scores"]).put(g["area_filling"], g.full(g["area_filling"].size(), BARRED))
    items = g["area_item"][areas.top(scores, g["slope"], WANTED, BARRED / 2)]
    ask = Graph(g.finish({"items": items, "nearest": areas.nearest()}))
    return lambda arrays: (loaded := load(arrays)) | ask(arrays | loaded)


@given(
    seed=st.integers(0, 2**32),
    size=st.one_of(st.integers(1, 40), st.integers(FEW_ITEMS - 5, FEW_ITEMS + 2000)),
    centres=st.lists(st.sampled_from(CENTRES), min_size=1, max_size=3),
    spread=st.sampled_from([0, 0.001, 0.05]),
    slope=st.sampled_from([0, -0.01, -0.5, -20]),
    barred=st.sampled_from([0, 0.5, 0.999, 1]),
    asked_in=st.sampled_from(CENTRES[:-1]),
)
def test_the_best_and_the_nearest_are_those_of_a_full_scan(
    search, seed, size, centres, spread, slope, barred, asked_in
):
    rng = np.random.default_rng(seed)
    lat, lon = (rng.choice(centres, size) + rng.uniform(-spread, spread, (size, 2))).T
    scores = rng.exponential(2, size).round() + BARRED * (rng.random(size) < barred)
    found = search(inputs(lat, lon, asked_in + rng.uniform(-0.01, 0.01, 2), scores, slope))

    squared = ((found["item_point"].astype(float) - found["here"]) ** 2).sum(axis=0)
    full = scores + slope * np.log(np.where(np.isnan(lat), PLACELESS_KM**2, squared) + NEAREST_KM**2)
    items = found["items"]
    assert len(set(items)) == len(items)
    assert full[items] == pytest.approx(np.sort(full[full > BARRED / 2])[::-1][:WANTED], abs=1e-3)
    assert np.isnan(lat).all() or squared[found["nearest"].item()] == pytest.approx(squared.min(), rel=1e-5)


def test_thousands_of_items_far_away_change_no_list(town):
    # Without words, since their rarity depends on the size of the catalogue.
    near = [replace(item, title=None, category=None, tags=()) for item in town.dataset.items]
    far = [Item(f"far{number}", lat=-40.0, lon=number / 1000) for number in range(3 * FEW_ITEMS)]
    feedback = [Feedback("p2", Action.DISLIKE), Feedback("p399", Action.LIKE)]
    small, large = (town.with_items(items).person(town.profile("u3"), feedback) for items in (near, near + far))
    for east_km, hour in ((0, 8), (2, 20), (-3, 14)):
        query = Query(Moment(spot(east_km), MONDAY_S + hour * HOUR_S))
        variants = {}, {"tilt": {"habit": 0.2, "people": 3}}, {"limits": Limits(radius_km=1.5)}, {"offset": 100}
        for asked in (replace(query, **variant) for variant in variants):
            few, many = small.recommend(asked), large.recommend(asked)
            assert [line.score for line in many] == pytest.approx([line.score for line in few], abs=1e-4)
            assert asked.offset or ids(many) == ids(few)


def test_an_item_whose_factors_the_rough_score_leaves_out_has_them_in_the_full_one(town, monkeypatch):
    dataset = replace(town.dataset, events=town.dataset.events.take(slice(0, None, 12)))
    whole = World(dataset).person("u5")
    monkeypatch.setattr(rough, "_MOST_FACTORS", 3)
    cut = World(dataset).person("u5")
    assert len(cut.arrays["rough_scale"]) == 3 < len(whole.arrays["rough_scale"])
    query = Query(Moment(spot(0), MONDAY_S))
    assert cut.recommend(query) == whole.recommend(query)
