"""The figures against scikit-learn, scipy and plain arithmetic."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics
from sklearn.metrics.pairwise import cosine_similarity

from pocketrec_server.evaluation import Model, Predictions, evaluate
from pocketrec_server.learning.evaluation.curves import Outcomes
from pocketrec_server.learning.evaluation.measures import Measure
from pocketrec_server.learning.models import ordering
from tests.support.planted import from_rows

USERS, ITEMS = 25, 30
rng = np.random.default_rng(0)
GUESSES, RATINGS = rng.uniform(0, 6, (USERS, ITEMS)), rng.integers(1, 6, (USERS, ITEMS))
PART = rng.choice(["train", "test", "neither"], (USERS, ITEMS), p=[0.2, 0.25, 0.55])
CATALOGUE = {"item": [str(item) for item in range(ITEMS)]}


class Fixed(Model):
    def fit(self, data):
        self.guesses = GUESSES[[int(user) for user in data.users]]

    def scores(self, cases):
        return self.guesses[cases.user]

    def predict(self, cases, items):
        return Predictions(self.guesses[cases.user, items], items % 3 > 0)


def events(part):
    users, items = np.nonzero(part == PART)
    return {"user": users.astype(str), "item": items.astype(str), "rating": RATINGS[users, items]}


def judged(model=Fixed, **plan):
    return evaluate(events("train"), {"fixed": model}, test=events("test"), items=CATALOGUE, k=(5, 12), **plan)


@pytest.fixture(scope="module")
def report():
    return judged(release_size=False)


def values(report, *names, model="fixed", group="all"):
    return [report.figure(model, name, group).value for name in names]


def test_rating_metrics(report):
    held = PART == "test"
    truth, guess = RATINGS[held], GUESSES[held].clip(1, 5)
    expected = {
        "rmse": metrics.root_mean_squared_error(truth, guess),
        "mae": metrics.mean_absolute_error(truth, guess),
        "weighted_error": metrics.mean_absolute_error(truth, guess, sample_weight=abs(truth - 3)),
        "reversal_rate": np.mean(abs(truth - guess) >= 3),
        "pair_coverage": np.mean(np.nonzero(held)[1] % 3 > 0),
        "rating_roc_auc": metrics.roc_auc_score(truth >= 4, GUESSES[held]),
        "rating_average_precision": metrics.average_precision_score(truth >= 4, GUESSES[held]),
    }
    assert values(report, *expected) == pytest.approx(list(expected.values()))
    cold = held & ((PART == "train").sum(axis=1) < 5)[:, None]
    assert values(report, "mae", group="cold") == pytest.approx([abs(RATINGS - GUESSES.clip(1, 5))[cold].mean()])


@pytest.mark.parametrize("k", [5, 12])
def test_list_metrics(report, k):
    relevant, similarity = (PART == "test") & (RATINGS >= 4), cosine_similarity((PART == "train").T)
    rows, listed, labels, ranks = [], set(), [], []
    for user in np.flatnonzero(relevant.any(axis=1)):
        order = [item for item in np.argsort(-GUESSES[user]) if PART[user, item] != "train"]
        truth, shown = relevant[user, order], np.arange(len(order)) < k
        precision, recall, f, _ = metrics.precision_recall_fscore_support(truth, shown, average="binary")
        diversity = np.mean([1 - similarity[i, j] for i in order[:k] for j in order[:k] if i != j])
        rows.append([metrics.ndcg_score([truth], [GUESSES[user, order]], k=k), precision, recall, f, diversity])
        listed |= set(order[:k])
        labels += list(truth)
        ranks += range(1, len(order) + 1)
    names = [f"{name}@{k}" for name in ("ndcg", "precision", "recall", "f", "diversity")]
    assert values(report, *names) == pytest.approx(np.mean(rows, axis=0), abs=1e-6)
    found = np.array(ranks)[labels]
    expected = {
        f"event_ndcg@{k}": np.mean([1 / math.log2(rank + 1) if rank <= k else 0 for rank in found]),
        f"event_hit@{k}": np.mean(found <= k),
        f"catalogue_coverage@{k}": len(listed) / ITEMS,
        "ranking_roc_auc": metrics.roc_auc_score(labels, -np.array(ranks)),
        "ranking_average_precision": metrics.average_precision_score(labels, -np.array(ranks)),
    }
    assert values(report, *expected) == pytest.approx(list(expected.values()))


def test_small_batches_and_a_model_with_only_lists_give_the_same_figures(report, monkeypatch):
    class Lists(Model):
        fit = Fixed.fit

        def top(self, cases, k, allowed):
            return np.argsort(np.where(allowed, -self.guesses[cases.user], np.inf))[:, :k]

    monkeypatch.setattr(ordering, "BATCH_CELLS", 4 * ITEMS)
    names = "ndcg@5", "recall@12", "diversity@12"
    for model in Fixed, Lists:
        other = judged(model, release_size=False)
        assert values(other, *names) == pytest.approx(values(report, *names))
    assert "ranking_roc_auc" not in other.results["fixed"].figures["all"]
    assert other.results["fixed"].curves["ranking"]["recall"][-1] == pytest.approx(*values(report, "event_hit@12"))


def test_each_context_has_its_own_list_and_repeats_are_reported_apart():
    class ByWeather(Model):
        def fit(self, data):
            pass

        def scores(self, cases):
            return np.eye(3)[cases.context[:, 0]]

    train = from_rows("user item weather", "ann museum rain", "bob beach sun", "bob park sun")
    test = from_rows(
        "user item weather", "ann museum rain", "ann museum rain", "ann beach sun", "ann park wind", "bob museum sun"
    )
    report = evaluate(train, ByWeather, test=test, k=1, repeats=True, release_size=False)
    assert report.facts["lists"] == 4
    assert values(report, "recall@1", "event_hit@1", model="ByWeather") == pytest.approx([1 / 2, 4 / 5])
    assert values(report, "event_hit@1", model="ByWeather", group="repeat") == [1]
    assert values(report, "event_hit@1", model="ByWeather", group="new") == pytest.approx([2 / 3])
    assert evaluate(train, ByWeather, test=test, per="user", release_size=False).facts["lists"] == 2
    without = evaluate(train, ByWeather, test=test, repeats=False, release_size=False)
    assert "repeat" not in without.results["ByWeather"].figures


def test_ties_go_by_id_and_not_by_the_order_of_rows():
    rows = ["ann z", "bob a", "cy m"]
    for train in rows, rows[::-1]:
        report = evaluate(
            from_rows("user item", *train), [], test=from_rows("user item", "dee a"), k=1, release_size=False
        )
        assert values(report, "recall@1", model="popularity") == [1]


@given(st.lists(st.tuples(st.integers(0, 4), st.booleans())))
def test_curves_with_ties(rows):
    scores, labels = np.array([*rows, (2, True), (2, False)]).T
    outcomes = Outcomes(scores, labels, 1 - labels)
    false_rate, recall, _ = metrics.roc_curve(labels, scores, drop_intermediate=False)
    assert outcomes.points()["recall"] == pytest.approx(recall[1:])
    assert outcomes.points()["false_positive_rate"] == pytest.approx(false_rate[1:])
    expected = metrics.roc_auc_score(labels, scores), metrics.average_precision_score(labels, scores)
    assert tuple(outcomes.areas().values()) == pytest.approx(expected)


def test_a_difference_of_means_over_users_is_the_paired_t_interval():
    first, second = np.random.default_rng(0).random((2, 20))
    measures = [Measure.of(np.arange(20), 21, row, np.ones(20)) for row in (first, second)]
    assert measures[0].minus(measures[1])[1:3] == pytest.approx(
        tuple(stats.ttest_rel(first, second).confidence_interval())
    )


def test_the_interval_of_rmse_covers_the_truth_although_errors_cluster_by_user():
    rng, covered = np.random.default_rng(0), []
    for _ in range(400):
        users = np.repeat(np.arange(200), rng.integers(1, 30, 200))
        errors = rng.normal(0, 0.6, 200)[users] + rng.normal(0, 0.8, len(users))
        figure = Measure.of(users, 201, errors**2, np.ones(len(users)), root=True).figure()
        covered.append(figure.low < 1 < figure.high)
    assert 0.91 < np.mean(covered) < 0.98
