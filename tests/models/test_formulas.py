"""Each method against its definition, worked out densely or by hand."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import cosine_similarity

from pocketrec_server.importing.datasets import read_dataset
from pocketrec_server.learning.dataset import MISSING
from pocketrec_server.learning.models import ordering
from pocketrec_server.learning.models.base import Cases
from pocketrec_server.learning.models.registry import create
from pocketrec_server.learning.models.trust_k import skyband
from tests.support import planted
from tests.support.planted import from_rows


def fit(spec, data):
    model = create(spec)
    model.fit(data)
    return model


def scores(spec, data, users=None):
    return fit(spec, data).scores(Cases.of_users(range(len(data.users)) if users is None else users, data))


def of_matrix(values, column, **others):
    """Row u and column i of `values` are user u and item i, and NaN is no event."""
    users, items = np.nonzero(~np.isnan(values))
    events = {"user": users.astype(str), "item": items.astype(str), column: values[users, items]}
    data = read_dataset(events, items={"item": [str(item) for item in range(values.shape[1])]}, **others)
    assert data.users == [str(user) for user in range(len(values))]
    return data


def random_matrix(seed, draw):
    rng = np.random.default_rng(seed)
    kept = (rng.random((14, 12)) < 0.55) | np.eye(14, 12, dtype=bool) | np.eye(14, 12, -2, dtype=bool)
    return np.where(kept, draw(rng, (14, 12)), np.nan)


def top_only(weights, k):
    """Each row's k heaviest positive weights, but for its own."""
    weights = np.where(np.eye(len(weights), dtype=bool), 0, weights.clip(0))
    return weights * (np.argsort(np.argsort(-weights.round(6), kind="stable")) < k)


def row_shares(weights, among=1):
    sums = (weights * among).sum(axis=1, keepdims=True)
    return weights / np.where(sums > 0, sums, np.inf)


def by_neighbours(ratings, k, shrink):
    means, guesses = np.nanmean(ratings, axis=1), np.empty(ratings.shape)
    for u, i in np.ndindex(ratings.shape):
        votes = []
        for v in np.flatnonzero(~np.isnan(ratings[:, i])):
            pair = ratings[[u, v]][:, ~np.isnan(ratings[u] + ratings[v])]
            if v != u and (c := pair.shape[1]) > 1 and pair.std(axis=1).all() and np.corrcoef(pair)[0, 1] > 1e-9:
                votes.append((np.float32(np.corrcoef(pair)[0, 1] * c / (c + shrink)), ratings[v, i] - means[v]))
        votes = sorted(votes, key=lambda vote: -vote[0])[:k]
        guesses[u, i] = means[u] + (sum(s * r for s, r in votes) / sum(s for s, _ in votes) if votes else 0)
    return guesses


@pytest.mark.parametrize("seed", range(3))
def test_neighbours_and_their_fusion(seed):
    ratings = random_matrix(seed, lambda rng, shape: rng.integers(0, 6, shape))
    data, (users, items) = of_matrix(ratings, "rating"), np.indices(ratings.shape).reshape(2, -1)
    by_user, by_item = by_neighbours(ratings, 2, 5), by_neighbours(ratings.T, 2, 5).T
    expected = {"user-knn": by_user, "item-knn": by_item, "fusion,user_share=0.3": 0.3 * by_user + 0.7 * by_item}
    for spec, guesses in expected.items():
        model = fit(f"{spec},neighbours=2,shrink=5", data)
        assert model.scores(Cases.of_users(range(14), data)) == pytest.approx(guesses, abs=1e-5)
        assert model.predict(Cases.of_users(users, data), items).values == pytest.approx(guesses.ravel(), abs=1e-5)


def test_without_neighbours_the_mean_is_given_and_flagged():
    data = read_dataset(from_rows("user item rating", "ann a 1", "ann b 4", "bob c 5"))
    values, covered = fit("user-knn", data).predict(Cases.of_users([0], data), np.array([2]))
    assert (values.tolist(), covered.tolist()) == ([2.5], [False])


def test_neighbours_of_choices_location_trust_and_tag_fusion():
    visits = random_matrix(1, lambda rng, shape: rng.integers(1, 9, shape))
    user, item, tag = np.random.default_rng(0).integers((14, 12, 5), size=(30, 3)).T
    data = of_matrix(visits, "count", tags={"user": user.astype(str), "item": item.astype(str), "tag": tag.astype(str)})
    visits = np.nan_to_num(visits)
    been = np.sign(visits)
    assert scores("user-knn,neighbours=3", data) == pytest.approx(
        row_shares(top_only(cosine_similarity(been), 3)) @ been
    )
    assert scores("item-knn", data) == pytest.approx(been @ top_only(cosine_similarity(been.T), 50).T, abs=1e-5)

    weights = 0.3 * np.corrcoef(visits).clip(0) + 0.7 * been @ been.T / been.sum(axis=1, keepdims=True)
    found = scores("location-trust,neighbours=5,correlation_share=0.3", data)
    assert found == pytest.approx(row_shares(top_only(weights, 5)) @ been, abs=1e-5)

    user_tags, item_tags = np.zeros((14, 5)), np.zeros((12, 5))
    user_tags[user, tag] = item_tags[item, tag] = 1
    by_user = np.sign(top_only(cosine_similarity(np.hstack([been, user_tags])), 3)) @ been
    by_item = been @ top_only(cosine_similarity(np.hstack([been.T, item_tags])), 3).T
    fused = 0.3 * row_shares(by_user, 1 - been) + 0.7 * row_shares(by_item, 1 - been)
    assert scores("tag-fusion,neighbours=3,user_share=0.3", data) == pytest.approx(fused, abs=1e-5)


def test_social_trust():
    visits = random_matrix(2, lambda rng, shape: rng.integers(1, 9, shape))
    friends = (np.random.default_rng(0).random((14, 14)) < 0.2) & ~np.eye(14, dtype=bool)
    trust = dict(zip(("user", "trusted"), np.array(friends.nonzero()).astype(str), strict=True))
    data, visits = of_matrix(visits, "count", trust=trust), np.nan_to_num(visits)
    been, alike = np.sign(visits), np.corrcoef(visits).clip(0) * friends
    assert (friends.any(axis=1) & ~alike.any(axis=1)).any()
    edge_trust = row_shares(np.where(alike.any(axis=1, keepdims=True), alike, friends))
    influence = edge_trust * row_shares(been @ been.T * friends)
    model = fit("social-trust", data)
    assert model.node_trust[:-1] == pytest.approx(edge_trust.sum(axis=0), abs=1e-5)
    assert model.node_influence[:-1] == pytest.approx(influence.sum(axis=0), abs=1e-5)
    served = np.flatnonzero(influence.any(axis=1))
    assert scores("social-trust", data, served) == pytest.approx((influence @ been)[served], abs=1e-5)


def test_only_a_friend_who_was_there_first_has_influence_and_standing_breaks_ties():
    rows = ["ann a 5", "lead a 1", "lead b 1", "late a 9", "late c 9", "star d 1", "star e 1", "fan e 2"]
    events = from_rows("user item time", *(f"{row[:-1]}2024-01-0{row[-1]}" for row in rows))
    data = read_dataset(events, trust=from_rows("user trusted", "ann lead", "ann late", "ann star", "fan star"))
    _, b, c, d, _ = scores("social-trust", data, [0])[0]
    assert b > 0.1 > d > c == 0


def test_baselines():
    data = read_dataset(from_rows("user item count", "ann a 1", "ann b 5", "bob a 1", "bob c 1", "cy a 1", "cy c 1"))
    assert scores("popularity", data, [0])[0] == pytest.approx(np.array([3, 1, 2]) / 6)
    assert np.argsort(-scores("own-counts", data, [0, MISSING])).tolist() == [[1, 0, 2], [0, 2, 1]]
    additive = np.add.outer(np.arange(5), np.arange(4) / 2)
    with_holes = np.where(np.eye(5, 4), np.nan, additive)
    assert scores("biases,damping=0", of_matrix(with_holes, "rating")) == pytest.approx(additive, abs=1e-4)


def test_a_product_without_biases():
    ratings = np.outer([1, 1.5, 2], [1, 2, 2.5])
    model = fit("mf,biases=false,penalty=0,epochs=2000", data := of_matrix(ratings, "rating"))
    assert not (model.mean or model.users.bias.any() or model.items.bias.any())
    assert model.scores(Cases.of_users(range(3), data)) == pytest.approx(ratings, abs=0.01)


def test_the_scale_of_the_ratings_does_not_matter():
    data = planted.dataset(rated=True)
    wide = replace(data, events=replace(data.events, rating=data.events.rating * 32))
    assert scores("svdpp", wide) == pytest.approx(32 * scores("svdpp", data), rel=1e-4)


def test_the_trust_models_are_one_another_reversed_and_mixed():
    data = planted.dataset(rated=True)
    reverse = replace(data, trust=replace(data.trust, user=data.trust.trusted, trusted=data.trust.user))
    truster, trustee = scores("trsvdpp", data), scores("tesvdpp", data)
    assert np.array_equal(trustee, scores("trustsvd", reverse))
    assert scores("tsvdpp,truster_share=0.25", data) == pytest.approx(0.25 * truster + 0.75 * trustee, abs=1e-4)


def test_trustsvd_gives_a_newcomer_the_taste_of_whom_they_trust():
    data = planted.dataset(rated=True)
    best = np.argsort(-scores("trustsvd", data, [data.users.index("newcomer")])[0])[:5]
    assert {planted.camp_of(data.items[item].id) for item in best} == {planted.camp_of("u0")}


@pytest.mark.parametrize("name", ["cp", "tucker", "tucker,context_cells=2"])
def test_tensors_find_what_depends_on_context_alone(name):
    data = read_dataset(**planted.weather_tables())
    asked, model = (
        data.events.take(np.arange(300)),
        fit(name, replace(data, events=data.events.take(np.arange(300, 1500)))),
    )
    assert np.abs(model.predict(Cases.of(asked), asked.item).values - asked.rating).mean() < 0.4
    unknown = replace(Cases.of(asked), context=np.full_like(asked.context, MISSING))
    assert np.abs(model.predict(unknown, asked.item).values - 3).mean() < 1


def test_content_follows_ratings_about_the_middle_and_the_hybrid_reaches_new_items():
    items = {"item": ["a", "b", "c", "d"], "title": ["sea boat", "oven bread", "sea", "bread"]}
    data = read_dataset(from_rows("user item rating", "ann a 5", "ann b 1"), items)
    cosine = np.log(2) / np.hypot(np.log(2), np.log(4)) / np.sqrt(2)
    assert scores("content", data)[0, 2:] == pytest.approx([cosine, -cosine])
    assert scores("hybrid", data)[0, 2:] == pytest.approx([1, 0])


points = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), max_size=40).map(
    lambda pairs: np.array(pairs, float).reshape(-1, 2)
)


@given(points, st.integers(1, 6))
def test_the_skyband_holds_the_points_with_fewer_than_k_dominators(points, k):
    dominators = ((points >= points[:, None]).all(axis=2) & (points > points[:, None]).any(axis=2)).sum(axis=1)
    assert sorted(skyband(*points.T.copy(), k)) == np.flatnonzero(dominators < k).tolist()


def test_the_skyband_rejects_nan():
    with pytest.raises(ValueError, match="NaN"):
        skyband(np.array([np.nan]), np.array([1.0]), 1)


@pytest.mark.parametrize("rated", [False, True])
@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_trust_k_equals_a_full_sort(share, rated):
    data = planted.dataset(rated)
    model, users = fit(f"trust-k,user_share={share},neighbours=3", data), np.arange(20)
    allowed = np.random.default_rng(0).random((20, len(data.items))) < 0.7
    top = model.top(Cases.of_users(users, data), 7, allowed)
    for row, x, y, mask in zip(top, *model.coordinates(users), allowed, strict=True):
        fused = share * x + (1 - share) * y
        order = sorted(np.flatnonzero(mask), key=lambda i: (-fused[i], -x[i] - y[i], data.items[i].id))
        assert row.tolist() == order[:7]


@given(
    st.lists(st.tuples(st.sampled_from([-np.inf, 0, 1, 2]), st.booleans()), min_size=1), st.integers(1, 9), st.randoms()
)
def test_lists_and_ranks_equal_a_full_sort(cells, k, random):
    row, allowed = np.array([[score for score, _ in cells]], float), np.array([[flag for _, flag in cells]])
    places = np.array(random.sample(range(len(cells)), len(cells)), np.int32)
    order = sorted(np.flatnonzero(allowed), key=lambda item: (-row[0, item], places[item]))
    assert ordering.best(row, allowed, places, k)[0].tolist() == (order + [MISSING] * k)[:k]
    ranks = ordering.ranks(row, allowed, places, np.zeros(len(order), int), np.array(order, np.int32))
    assert ranks.tolist() == list(range(1, len(order) + 1))
