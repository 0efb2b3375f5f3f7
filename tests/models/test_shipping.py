"""A model's release, run as a device runs it, agrees with the model and gives nobody away."""

import functools
from dataclasses import replace

import numpy as np
import pytest

from pocketrec_server.importing.datasets import read_dataset
from pocketrec_server.learning.crowd import Crowd
from pocketrec_server.learning.dataset import MIN_CONTRIBUTORS, MISSING, Item
from pocketrec_server.learning.export.catalogue import build_catalogue
from pocketrec_server.learning.models.base import Cases, ModelError
from pocketrec_server.learning.models.factors import FactorModel
from pocketrec_server.learning.models.registry import MODELS, create
from pocketrec_server.learning.models.shipping import fit_for_release, shareable
from pocketrec_server.learning.training import TrainSettings, train
from pocketrec_shared.ranking.query import Limits, Moment, Query
from pocketrec_shared.ranking.ranker import Ranker
from pocketrec_shared.release.part import Part
from tests.support import planted

SHIPPED = [name for name in MODELS if create(name).has("scores")]
FACTORS = [name for name in SHIPPED if isinstance(create(name), FactorModel)]
dataset = functools.cache(planted.dataset)


def released(name, data, catalogued=None):
    """The person of each user on a device, and the model that they should agree with."""
    trained = train(data, TrainSettings(name, repeats=False), lambda step, share: None)
    ranker = Ranker(Part.from_shipped(trained.model.shipped()), build_catalogue(catalogued or data, 0))
    ranker.self_test(trained.profile(0))
    model = create(name)
    model.repeats, model.min_people = False, MIN_CONTRIBUTORS
    model.fit(shareable(Crowd(data), model))
    return lambda user: ranker.person(None if user == MISSING else trained.profile(user)), model


def asked(data, user, **context):
    codes = [
        values.index(context[name]) if context.get(name) in values else MISSING for name, values in data.context.items()
    ]
    return replace(Cases.of_users([user], data), context=np.array([codes], np.int32)), Moment(context=context)


@pytest.mark.parametrize(
    ("name", "rated"),
    [(name, False) for name in SHIPPED] + [(name, True) for name in ("user-knn", "item-knn", "trust-k")],
)
def test_the_devices_list_is_the_models(name, rated):
    data = dataset(rated)
    person, model = released(name, data)
    for user in 0, 7, 20, MISSING:
        cases, moment = asked(data, user, weather="rain")
        scores = model.scores(cases)[0]
        listed = person(user).recommend(Query(moment, k=3))
        found = scores[[[item.id for item in data.items].index(line.item) for line in listed]]
        best = np.sort(np.delete(scores, data.events.item[data.events.user == user]))[::-1][:3]
        assert found == pytest.approx(best, abs=0.01 * float(np.ptp(scores)) if name in FACTORS else 1e-6)


@pytest.mark.parametrize("name", [name for name in FACTORS if create(name).has("predict")])
def test_the_devices_ratings_are_the_models(name):
    data = read_dataset(**planted.weather_tables()) if "context" in create(name).signals else dataset(True)
    person, model = released(name, data, replace(data, items=[*data.items, Item("later")]))
    for user in 3, MISSING:
        for context in {}, {"weather": "rain"}, {"weather": "sun", "company": "family"}, {"weather": "hail"}:
            cases, moment = asked(data, user, **context)
            for item, item_id in (0, data.items[0].id), (5, data.items[5].id), (MISSING, "later"), (MISSING, "unknown"):
                expected = model.predict(cases, np.array([item])).values.clip(1, 5)[0]
                assert person(user).predict(item_id, moment) == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("name", ["cp", "user-knn"])
def test_a_newer_catalogue_and_the_limits_apply(name):
    data = dataset(False)
    person, _ = released(name, data, replace(data, items=[*data.items, Item("later")]))
    listed = {line.item for line in person(0).recommend(Query(limits=Limits(exclude=["i1"]), k=100))}
    known = {data.items[item].id for item in data.events.item[data.events.user == 0]}
    assert listed == {"later", *(item.id for item in data.items)} - known - {"i1"}


def with_secret(rated, users, action, **context):
    """The planted data, in which `users` also went to the item `secret`."""
    tables = planted.tables(rated)
    events, size = tables["events"], len(tables["events"]["user"])
    extra = {"user": users, "item": ["secret"] * len(users), "rating": [5 if rated else None] * len(users)}
    extra |= {name: [value] * len(users) for name, value in {"weather": "sun", "action": action, **context}.items()}
    tables["events"] = {name: events.get(name, [None] * size) + column for name, column in extra.items()}
    tables["items"] = {"item": [*tables["items"]["item"], "secret"], "title": [*tables["items"]["title"], "x"]}
    return read_dataset(**tables)


def shipped_arrays(name, data):
    scorer, _ = fit_for_release(name, Crowd(data), repeats=False, seed=0)
    return scorer.arrays, {user: scorer.person(index) for index, user in enumerate(data.users)}


@pytest.mark.parametrize("rated", [False, True])
@pytest.mark.parametrize(("users", "action"), [(["u3", "u6"], "choose"), (["u3", "u6", "u9", "u12"], "visit")])
@pytest.mark.parametrize("name", SHIPPED)
def test_an_item_of_two_people_or_of_sensed_visits_leaves_no_trace(name, users, action, rated):
    data = with_secret(rated, users, action)
    secret, unseen = len(data.items) - 1, len(data.items) - 2
    arrays, profiles = shipped_arrays(name, data)
    if name in FACTORS:
        assert not arrays["method_vector"][secret].any()
        assert arrays["method_bias"][secret] <= max(arrays["method_bias"][unseen], 0)
        return
    assert arrays["method_popularity"][secret] == 0
    if name in ("content", "hybrid"):  # They score any item by its text, so the secret must just make no difference.
        _, without = shipped_arrays(name, replace(data, events=data.events.take(data.events.item != secret)))
        for user in profiles.keys() - users:
            assert profiles[user]["method_score"] == pytest.approx(without[user]["method_score"])
        return
    edges = zip(data.trust.user, data.trust.trusted, strict=True)
    trusting = {data.users[user] for user, trusted in edges if data.users[trusted] in users}
    told = {user for user, profile in profiles.items() if secret in profile["method_item"]} - set(users)
    assert told == (trusting - set(users) if (name, action) == ("social-trust", "choose") else set())


def test_trust_that_is_not_shared_counts_for_nobody():
    data = with_secret(False, ["u3"], "choose")
    data = replace(data, trust=replace(data.trust, shared=data.trust.trusted != data.users.index("u3")))
    _, profiles = shipped_arrays("social-trust", data)
    assert not any(len(data.items) - 1 in profile["method_item"] for profile in profiles.values())


@pytest.mark.parametrize("name", ["cp", "tucker"])
def test_a_context_value_of_two_people_does_not_ship(name):
    data = with_secret(True, ["u3", "u6", "u9"], "rate", email="three@example.org")
    assert (shipped_arrays(name, data)[0]["method_context_token"] > 0).sum() == 3
    data = replace(data, events=replace(data.events, user=np.r_[data.events.user[:-1], data.events.user[-2]]))
    item = np.r_[data.events.item[:-3], 0, 0, 0].astype(np.int32)
    tokens = shipped_arrays(name, replace(data, events=replace(data.events, item=item)))[0]["method_context_token"]
    assert (tokens > 0).sum() == 2


def test_train_runs_no_file(tmp_path):
    (tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(ModelError, match="there is no model"):
        train(dataset(False), TrainSettings(f"{tmp_path}/mine.py:Mine"), lambda step, share: None)
    assert not (tmp_path / "ran").exists()
