"""What models are shown, how they are tuned, and what the report concludes."""

import json
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd
import polars as pl
import pytest

from pocketrec_server.evaluation import EvaluationError, Model, Settings, evaluate
from pocketrec_server.importing.datasets import read_dataset
from pocketrec_server.learning.dataset import NO_TIME
from pocketrec_server.learning.evaluation.plan import SPLITS, Plan
from pocketrec_server.learning.evaluation.splits import held_out
from tests.support import planted
from tests.support.planted import from_rows


def timed_tables(rated=False):
    tables = planted.tables(rated)
    tables["events"]["time"] = 1_700_000_000 + 3600 * np.random.default_rng(0).integers(
        300, size=len(tables["events"]["user"])
    )
    return tables


def quick(models, **options):
    return evaluate(models=models, release_size=False, **options)


def pairs(rows):
    return set(zip(rows.user.tolist(), rows.item.tolist(), strict=True))


def spy(seen):
    @dataclass(frozen=True)
    class Level(Settings):
        level: float = 1.0
        unused: int = 0

    class Spy(Model):
        settings = Level()
        grid: ClassVar = {"level": (1.0, 2.0, 2.5, 4.0), "unused": (0,)}
        signals = ("context", "trust", "tags")

        def fit(self, data):
            seen.append(data)

        def scores(self, cases):
            return np.zeros((len(cases), planted.ITEMS + 1))

        def predict(self, cases, items):
            return np.full(len(cases), self.settings.level)

    return Spy


@pytest.mark.parametrize("split", SPLITS)
def test_a_model_sees_no_held_out_event_nor_its_tags(split):
    seen, tables = [], timed_tables()
    quick(spy(seen), split=split, **tables)
    data = read_dataset(**tables)
    for train, held in zip(seen, held_out(data.events, Plan(split)), strict=True):
        hidden = pairs(data.events.take(held))
        assert pairs(train.events) == pairs(data.events) - hidden
        assert pairs(train.tags) == pairs(data.tags) - hidden != pairs(data.tags)


def test_splits():
    events = read_dataset(**timed_tables()).events
    (late,) = held_out(events, Plan("time"))
    assert events.time_s[late].min() > events.time_s[~late].max()
    assert late.mean() == pytest.approx(0.2, abs=0.02)
    assert not held_out(replace(events, time_s=np.r_[NO_TIME, events.time_s[1:]]), Plan("time"))[0][0]
    assert (np.sum(held_out(events, Plan("k-fold", 4)), axis=0) == 1).all()
    (last,) = held_out(events, Plan("leave-one-out"))
    assert events.time_s[last].tolist() == [events.time_s[events.user == user].max() for user in range(planted.USERS)]
    assert np.sum(held_out(events, Plan("leave-one-out", 3)), axis=0).max() == 1
    first, second = held_out(events, Plan("cold-users", 2, given=1))
    cold = np.unique(events.user[first])
    assert len(cold) == 12 and not set(cold) & set(events.user[second])
    assert (np.bincount(events.user[~first])[cold] == 1).all()


def test_the_default_split_follows_the_data():
    assert quick([], **timed_tables()).plan["split"] == "time"
    assert quick([], **planted.tables(False)).plan["split"] == "k-fold"


def test_tuning_uses_validation_data_and_keeps_to_its_budget():
    seen, train = [], planted.tables(True)
    test = from_rows("user item rating", "u0 unseen 4", "u1 unseen 4")
    report = quick(spy(seen), test=test, tune=10, **train)
    assert report.results["Spy"].settings == [{"level": 2.5, "unused": 0}]  # The test would have chosen 4.
    assert "Spy: level=2.5,unused=0" in report.table()
    *trials, final = (len(data.events) for data in seen)
    assert len(trials) == 4 and max(trials) < final == len(train["events"]["user"])
    seen.clear()
    report = quick({"a": spy(seen), "b": spy(seen)(level=2.0)}, test=test, tune=2, **train)
    assert len(seen) == 3 + 1
    assert report.results["b"].settings[0]["level"] == 2


def test_signals_are_really_removed_and_shuffled():
    seen, signals = [], ["context", "trust", "tags"]
    quick(spy(seen), remove=signals, shuffle=signals, **timed_tables())
    whole, no_context, no_trust, no_tags, *shuffled = seen
    assert len(np.unique(no_context.with_clock_context().events.context, axis=0)) == 1
    assert (len(no_trust.trust), len(no_tags.tags)) == (0, 0)
    columns = [lambda data: data.events.context[:, 0], lambda data: data.trust.trusted, lambda data: data.tags.tag]
    for column, data in zip(columns, shuffled, strict=True):
        assert sorted(column(data)) == sorted(column(whole))
        assert (column(data) != column(whole)).any()


def test_the_report_says_what_helps_and_what_does_not():
    helps = quick("cp", remove="context", task="rating", **planted.weather_tables()).findings
    assert helps[0].startswith("cp beats biases") and helps[1].startswith("Context helps cp: with context removed")
    report = quick(["cp", "social-trust"], shuffle=["context", "trust"], task="ranking", **planted.tables(False))
    assert "Context does not measurably help cp" in report.table()
    assert "Trust helps social-trust" in report.table()
    assert report.difference("social-trust", "social-trust (trust shuffled)", "ndcg@10").low > 0


def test_failing_models_leave_the_others_results():
    class Crashes(Model):
        def fit(self, data):
            data.events.item[:] = 0
            raise KeyError("oops")

        def scores(self, cases):
            return np.full((len(cases), planted.ITEMS + 1), np.nan)

    class NotANumber(Crashes):
        def fit(self, data):
            pass

    tables = planted.tables(False) | {"trust": None}
    report = quick([Crashes, NotANumber, "trustsvd", "user-knn"], **tables)
    assert [result.error for result in report.results.values()] == [
        *(None, None, "KeyError: 'oops'", "scores must not be NaN"),
        *("TrustSVD needs trust, and the data has none", None),
    ]
    assert report.figure("user-knn", "ndcg@10") == quick("user-knn", **tables).figure("user-knn", "ndcg@10")
    assert all("oops" in form() for form in (report.table, report.csv, report.json, report.html))


def test_a_list_of_items_that_do_not_exist_is_refused():
    class Invents(Model):
        def fit(self, data):
            pass

        def top(self, cases, k, allowed):
            return np.full((len(cases), k), allowed.shape[1])

    assert "top must give items from 0" in quick([Invents], **planted.tables(False)).results["Invents"].error


def test_frames_and_files_give_the_same_figures(tmp_path):
    events = planted.tables(True)["events"]
    pl.DataFrame(events).write_csv(tmp_path / "events.csv")
    sources = events, pd.DataFrame(events), pl.DataFrame(events), tmp_path / "events.csv"
    assert len({quick("mf", events=source).figure("mf", "rmse") for source in sources}) == 1


def test_the_default_model_is_judged_through_its_release():
    report = evaluate(models=["default", "mf", "user-knn"], **timed_tables(rated=True))
    for metric, baseline, sign in ("rmse", "biases", -1), ("ndcg@10", "popularity", 1):
        assert sign * report.difference("default", baseline, metric).value > 0.1
    sizes = {name: report.figure(name, "model_bytes").value for name in ("default", "mf", "popularity")}
    assert sizes["default"] > sizes["mf"] > sizes["popularity"]
    assert report.figure("user-knn", "profile_bytes").value > report.figure("popularity", "profile_bytes").value
    assert json.loads(report.json())["models"]["default"]["figures"]["all"]["train_s"]["value"] > 0


def test_a_sample_of_lists_is_owned_up_to():
    report = quick([], max_lists=10, **timed_tables())
    assert "10 lists, sampled from" in report.table()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split": "time"}, "needs times"),
        ({"split": "random"}, "split takes time, k-fold"),
        ({"folds": 1}, "folds must be from 2"),
        ({"k": 0}, "k must be from 1"),
        ({"task": "rating"}, "have no rating"),
        ({"metric": "rmse"}, "must be one of ndcg@10"),
        ({"remove": "trust"}, "none of these models reads trust"),
        ({"remove": "trust", "trust": None}, "has no trust"),
        ({"events": from_rows("user item", "ann a")}, "too few"),
        ({"test": {"user": [], "item": []}}, "at least one row"),
        ({"test": from_rows("user item", "ann a"), "folds": 3}, "one or the other"),
        ({"models": ["mf", "mf"]}, "two models are named mf"),
        ({"models": [dict]}, "neither a model's name nor"),
    ],
)
def test_mistakes_are_explained(options, message):
    with pytest.raises(EvaluationError, match=message):
        evaluate(**({"models": []} | planted.tables(False) | options))
