"""What every registered model must do."""

import functools
from dataclasses import replace

import numpy as np
import pytest

from pocketrec_server.learning.dataset import MISSING
from pocketrec_server.learning.models import feedback, ordering
from pocketrec_server.learning.models.base import Cases, ModelError, Predictions
from pocketrec_server.learning.models.registry import MODELS, create
from pocketrec_shared.errors import TrainingError
from tests.support import planted

#: They cannot see camps, and have their own tests among the formulas.
IMPERSONAL = ("popularity", "biases", "own-counts")
RANKERS = [name for name in MODELS if create(name).has("scores") or create(name).has("top")]
PREDICTORS = [name for name in MODELS if create(name).has("predict")]
dataset = functools.cache(planted.dataset)


def fit(name, data, seed=0):
    model = create(name, seed)
    model.repeats = False
    model.fit(data)
    return model


@functools.cache
def fitted(name, rated):
    return fit(name, dataset(rated))


def lists(model, data, users, k=4):
    cases = Cases.of_users(users, data)
    allowed = feedback.chosen(data)[cases.user].toarray() == 0
    if model.has("top"):
        return model.top(cases, k, allowed)
    scores = model.scores(cases)
    assert scores.shape == allowed.shape
    assert np.isfinite(scores).all()
    return ordering.best(scores, allowed, ordering.id_places(data), k)


def predict(model, cases, items):
    return Predictions.of(model.predict(cases, items.astype(np.int32)))


def camp(data, item):
    return 0 if data.items[item].id == "unseen" else planted.camp_of(data.items[item].id)


@pytest.mark.parametrize("name", [name for name in RANKERS if name not in IMPERSONAL])
def test_ranks_the_persons_own_camp_first(name):
    data = dataset(False)
    top = lists(fitted(name, False), data, range(planted.USERS), k=3)
    right = [camp(data, item) == planted.camp_of(data.users[user]) for user, row in enumerate(top) for item in row]
    assert np.mean(right) > 0.8  # Chance is about 0.2.


@pytest.mark.parametrize("name", [name for name in PREDICTORS if name not in IMPERSONAL])
def test_predicts_high_ratings_in_the_persons_own_camp(name):
    data = dataset(True)
    users, items = np.nonzero(feedback.chosen(data).toarray()[: planted.USERS, : planted.ITEMS] == 0)
    predicted = predict(fitted(name, True), Cases.of_users(users, data), items).values
    liked = np.array([camp(data, i) == planted.camp_of(data.users[u]) for u, i in zip(users, items, strict=True)])
    assert predicted[liked].mean() > predicted[~liked].mean() + 1.5


@pytest.mark.parametrize("name", MODELS)
def test_the_same_seed_gives_the_same_answers(name):
    rated = name in PREDICTORS
    data, first, second = dataset(rated), fitted(name, rated), fit(name, dataset(rated))
    if rated:
        asked = Cases.of(data.events.take(np.arange(50))), data.events.item[:50]
        assert np.array_equal(predict(first, *asked).values, predict(second, *asked).values)
    if name in RANKERS:
        assert np.array_equal(lists(first, data, range(10)), lists(second, data, range(10)))


def test_another_seed_gives_other_factors():
    first, second = (fit("mf", dataset(True), seed).items.vectors for seed in (0, 1))
    assert not np.allclose(first, second)


@pytest.mark.parametrize("rated", [False, True])
@pytest.mark.parametrize("name", RANKERS)
def test_a_stranger_and_an_empty_history_get_a_full_list(name, rated):
    data = dataset(rated)
    top = lists(fitted(name, rated), data, [MISSING, data.users.index("newcomer")])
    assert all(len(set(row) - {MISSING}) == 4 for row in top)


@pytest.mark.parametrize("name", PREDICTORS)
def test_unknown_users_and_items_get_a_plausible_rating_marked_as_a_fallback(name):
    data = dataset(True)
    cases, items = Cases.of_users([MISSING, MISSING, 0], data), np.array([0, planted.ITEMS, planted.ITEMS], np.int32)
    values, covered = predict(fitted(name, True), cases, items)
    assert ((values > 1) & (values < 5)).all()
    assert not covered.any() or name == "bayes"  # It weighs what evidence there is, and has no fallback.


@pytest.mark.parametrize("name", MODELS)
def test_no_events_give_a_clear_refusal_or_a_list(name):
    data = dataset(False)
    data = replace(data, events=data.events.take(np.arange(0)))
    try:
        model = fit(name, data)
    except TrainingError as error:
        assert "needs" in str(error) or "no ratings" in str(error)
    else:
        assert (lists(model, data, [0, MISSING]) != MISSING).all()


@pytest.mark.parametrize("name", ["trustsvd", "trsvdpp", "tesvdpp", "tsvdpp", "social-trust", "tag-fusion"])
def test_trust_and_tag_models_refuse_to_go_without(name):
    data, none = dataset(True), np.arange(0)
    with pytest.raises(TrainingError, match="needs tags" if "tag" in name else "needs trust"):
        fit(name, replace(data, trust=data.trust.take(none), tags=data.tags.take(none)))


@pytest.mark.parametrize("name", MODELS)
def test_the_grid_names_real_settings(name):
    model = create(name)
    for setting, values in model.grid.items():
        assert [getattr(replace(model.settings, **{setting: value}), setting) for value in values] == list(values)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("nmf", "no model 'nmf': choose from default, popularity"),
        ("mf,depth=3", "no setting 'depth': it has factors"),
        ("mf,factors=many", "takes a value like 10"),
        ("mf,biases=perhaps", "takes a value like true"),
        ("mf,factors=0", "factors must be from 1"),
        ("mf,penalty=nan", "penalty must be from 0"),
        ("fusion,user_share=2", "user_share must be from 0 to 1"),
        ("absent.py:Mine", "cannot load absent.py"),
    ],
)
def test_a_wrong_name_or_setting_is_explained(spec, message):
    with pytest.raises(ModelError, match=message):
        create(spec)


def test_names_may_be_spelt_as_in_the_papers():
    assert type(create("SVD++")) is type(create("svdpp"))


@pytest.mark.parametrize("name", ["mf", "svdpp", "tucker"])
def test_divergence_is_an_error(name):
    with pytest.raises(TrainingError, match="diverged"):
        fit(f"{name},learning_rate=5", dataset(True))
