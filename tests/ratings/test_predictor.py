"""The predictor as it ships, on synthetic ratings with planted patterns."""

from dataclasses import replace

import numpy as np
import onnx
import polars as pl
import pytest

from pocketrec_server.importing.datasets import read_dataset, read_split
from pocketrec_server.learning.export.catalogue import build_catalogue
from pocketrec_server.learning.models.base import Cases
from pocketrec_server.learning.ratings.export import export_predictor
from pocketrec_server.learning.ratings.model import BayesianRatings
from pocketrec_server.learning.ratings.sampler import Effort
from pocketrec_server.learning.training import TrainSettings, train
from pocketrec_shared.actions import Action
from pocketrec_shared.context import context_token
from pocketrec_shared.errors import QueryError, TrainingError
from pocketrec_shared.ranking.asked import asked_items, asked_moments
from pocketrec_shared.ranking.query import Feedback, Moment
from pocketrec_shared.ranking.ranker import Ranker
from pocketrec_shared.release.part import Part

START_S = 1_770_000_000
QUICK = Effort(sweeps=30, rank=8)
SUN, RAIN = Moment(context={"weather": "sun"}), Moment(context={"weather": "rain"})


def quiet(step, share):
    pass


def dataset(rows, **others):
    return read_dataset({name: [row.get(name) for row in rows] for name in {k: 0 for r in rows for k in r}}, **others)


def two_circles(weather=False):
    """Even people like even items and odd people odd ones. Nobody has rated the item of their own number."""
    random = np.random.default_rng(0)
    rows = []
    for user in range(60):
        for item in (item for item in range(30) if item != user % 30 and random.random() < 0.6):
            row = {
                "user": f"u{user}",
                "item": f"i{item}",
                "rating": 4 - 2 * ((user + item) % 2) + random.normal(0, 0.3),
            }
            if weather:
                row["weather"] = random.choice(["sun", "rain"]).item()
                row["rating"] -= 1.5 * (row["weather"] == "rain" and item == 2)
            rows.append(row)
    return rows


class Shipped:
    """A release, through its bytes."""

    def __init__(self, data):
        self.data, self.trained = data, train(data, TrainSettings(), quiet)
        self.ranker = Ranker(Part.from_shipped(self.trained.model.shipped()), build_catalogue(data, START_S))

    def person(self, name, feedback=(), undone=()):
        profile = name and Part.from_shipped(self.trained.profile(self.data.users.index(name)).shipped())
        return self.ranker.person(profile, feedback, undone)


def rated(item, rating, moment=SUN):
    return Feedback(item, Action.RATE, rating, moment)


@pytest.fixture(scope="module")
def release():
    secret = {"user": "u0", "item": "secret", "rating": 1.0, "weather": "sun"}
    return Shipped(dataset([*two_circles(weather=True), secret], items={"item": ["secret", "unrated"]}))


@pytest.mark.parametrize("feedback", [[], [rated("i4", 1), rated("i2", 5, RAIN)]])
def test_many_rows_at_once_get_what_each_gets_alone(release, feedback):
    person = release.person("u4", feedback)
    rows = [(item, moment) for item in ("i2", "i4", "i5", "none") for moment in (SUN, RAIN, Moment(time_s=START_S))]
    items, moments = zip(*rows * 30, strict=True)
    together = person.predictions(asked_items(items, release.ranker.catalogue) | asked_moments(moments))
    assert together == pytest.approx([person.predict(*row) for row in rows] * 30, abs=1e-4)


def test_it_finds_tastes_and_what_rain_does_to_one_item(release):
    guesses = np.array([release.person(f"u{user}").predict(f"i{user % 30}", SUN) for user in range(60)])
    assert np.sqrt(np.mean((guesses - 4) ** 2)) < 0.25
    person = release.person("u32")
    assert person.predict("i2", SUN) - person.predict("i2", RAIN) > 0.8
    assert abs(person.predict("i4", SUN) - person.predict("i4", RAIN)) < 0.3


@pytest.mark.parametrize("weather", [False, True])
def test_histories_with_nothing_new_or_nothing_left(weather):
    rows = [*two_circles(weather), {"user": "once", "item": "i4", "rating": 1.0}, {"user": "looked", "item": "i4"}]
    shipped, own = Shipped(dataset(rows)), [rated("i4", 1, Moment())]
    people = [shipped.person("once", undone=own), shipped.person("once", own, own)]
    people += [shipped.person(name, feedback) for name in ("looked", None) for feedback in ([], own)]
    undone, again, looked, looked_and_rated, stranger, newcomer = (person.predict("i4", Moment()) for person in people)
    assert again < undone
    assert looked_and_rated < looked
    assert newcomer < stranger


def test_a_stranger_and_an_unknown_item_get_the_middle(release):
    assert release.person(None).predict("i4", Moment()) == pytest.approx(3, abs=0.4)
    assert release.person("u1").predict("no such item", Moment()) == pytest.approx(3, abs=0.6)


def test_a_few_ratings_on_the_device_place_a_stranger_in_a_circle(release):
    person = release.person(None, [rated(f"i{item}", 2 + 2 * (item % 2)) for item in range(4, 10)])
    assert person.predict("i21", SUN) == pytest.approx(4, abs=0.4)
    assert person.predict("i20", SUN) == pytest.approx(2, abs=0.4)


def test_a_new_rating_moves_the_next_prediction_and_an_expected_one_does_not(release):
    before = release.person("u4").predict("i4", SUN)
    assert release.person("u4", [rated("i4", 2)]).predict("i4", SUN) < before - 0.8
    # Were the trained ratings counted again, they would move it.
    unsurprised = release.person("u4", [rated("i4", before)])
    for item in ("i4", "i7", "i10"):
        assert unsurprised.predict(item, SUN) == pytest.approx(release.person("u4").predict(item, SUN), abs=0.002)


def test_feedback_without_a_rating_changes_nothing(release):
    assert release.person("u4", [Feedback("i5")]).predict("i4", SUN) == release.person("u4").predict("i4", SUN)


def test_a_lone_rating_counts_for_its_author_alone_and_undo_takes_it_back(release):
    for name in (None, "u2"):
        assert release.person(name).predict("secret", SUN) == release.person(name).predict("unrated", SUN)
    author, without = release.person("u0"), release.person("u0", undone=[rated("secret", 1.0)])
    assert author.predict("secret", SUN) < author.predict("unrated", SUN) - 1
    assert without.predict("secret", SUN) == pytest.approx(without.predict("unrated", SUN), abs=0.01)


def test_an_item_newer_than_the_model_can_be_rated(release):
    newer = replace(release.data, items=[*release.data.items, *(replace(release.data.items[0], id=n) for n in "ab")])
    ranker = Ranker(release.trained.model, build_catalogue(newer, START_S))
    person = ranker.person(None, [rated("b", 4.5)])
    assert person.predict("b", SUN) > person.predict("a", SUN) + 0.3


def test_the_graph_is_standard_and_its_factors_have_eight_bits(release):
    graph = onnx.load_from_string(release.trained.model.arrays["predict.onnx"].tobytes())
    onnx.checker.check_model(graph, full_check=True)
    assert (graph.ir_version, [(o.domain, o.version) for o in graph.opset_import]) == (8, [("", 17)])
    assert release.trained.model.arrays["rating_factors"].dtype == np.int8


def test_what_two_people_did_stays_out_of_the_model():
    """Rare items, a tag that only they have, a rare context value and a rare cell of an item and a common value."""
    rows = [{**row, "weather": "fog" if row["item"] == "i8" and int(row["user"][1:]) > 1 else row["weather"]}
            for row in two_circles(weather=True)]  # fmt: skip
    for user in ("u0", "u1"):
        rows += [{"user": user, "item": "rare", "rating": 1, "weather": "hail", "email": user}] * 5
        rows += [{"user": user, "item": "i9", "rating": 1, "weather": "fog"}] * 5
    data = dataset(rows, items={"item": ["rare", "unrated"], "tags": ["only-here", None]})
    rare, unrated, i9 = ([item.id for item in data.items].index(name) for name in ("rare", "unrated", "i9"))
    arrays = export_predictor(data, 0, quiet, QUICK).arrays
    for name in ("rating_bias", "rating_factors", "rating_factor_scale"):
        np.testing.assert_array_equal(arrays[name][rare], arrays[name][unrated])

    tokens = arrays["rating_token"].tolist()
    assert set(tokens) == {context_token("weather", value) for value in ("sun", "rain", "fog")}
    start, fog = arrays["rating_cell_start"], 1 + tokens.index(context_token("weather", "fog"))
    assert fog not in arrays["rating_cell_column"][start[i9] : start[i9 + 1]]
    for row in (rare, arrays["rating_category_row"][rare]):
        assert start[row] == start[row + 1] or row == arrays["rating_category_row"][unrated]


def test_with_two_raters_the_model_is_the_same_whatever_they_said():
    def rows(rating):
        return [{"user": user, "item": f"i{i}", "rating": rating + i % 2} for user in "ab" for i in range(6)]

    low, high = (export_predictor(dataset(rows(rating)), 0, quiet).arrays for rating in (1, 4))
    assert Part("model", {}, low).plain() == Part("model", {}, high).plain()
    shipped = Shipped(dataset(rows(4)))
    assert shipped.person("a").predict("i1", Moment()) > shipped.person("a").predict("i0", Moment()) > 3.8
    assert shipped.person(None).predict("i1", Moment()) == 3


def test_ratings_of_one_sitting_are_alike():
    random = np.random.default_rng(0)
    moods = random.normal(0, 1, (40, 4))
    rows = [
        {
            "user": f"u{u}",
            "item": f"i{i}",
            "time": START_S + i % 4 * 9 * 86400,
            "rating": moods[u, i % 4] + random.normal(0, 0.2),
        }
        for u in range(40)
        for i in random.permutation(60)[:30]
    ]
    shipped = Shipped(dataset(rows))
    guesses = [shipped.person(f"u{u}").predict("new", Moment(time_s=START_S + 9 * 86400)) for u in range(40)]
    assert np.corrcoef(guesses, moods[:, 1])[0, 1] > 0.9


def test_tags_place_an_unrated_item_and_trust_places_a_newcomer():
    items = {"item": [f"i{i}" for i in range(32)], "tags": ["even", "odd"] * 16}
    trust = {"user": [f"u{u}" for u in range(62)], "trusted": ["alice", "bob"] * 31}
    shipped = Shipped(dataset(two_circles(), items=items, trust=trust))
    assert shipped.person("u0").predict("i30", Moment()) > shipped.person("u0").predict("i31", Moment()) + 0.8
    assert shipped.person("u60").predict("i0", Moment()) > shipped.person("u61").predict("i0", Moment()) + 0.8


def guess(export, user, item):
    arrays = {**export.arrays, **export.person(user)}
    factors = arrays["rating_factors"][item] * arrays["rating_factor_scale"][item].astype(float)
    value = arrays["rating_bias"][item] + arrays["rating_taste"] @ [1, *factors]
    return value * arrays["rating_scale"][1] + arrays["rating_scale"][0]


@pytest.mark.parametrize(("times", "plus"), [(5, -15), (0.001, 0), (1e5, 1e6)])
def test_the_scale_makes_no_difference(times, plus):
    usual = export_predictor(dataset(two_circles()), 0, quiet, QUICK)
    rows = [{**row, "rating": row["rating"] * times + plus} for row in two_circles()]
    scaled = export_predictor(dataset(rows), 0, quiet, QUICK)
    for item in range(10):
        assert (guess(scaled, 3, item) - plus) / times == pytest.approx(guess(usual, 3, item), abs=0.1)


def test_it_repeats_by_seed():
    data = dataset(two_circles(weather=True))
    first, again, other = (export_predictor(data, seed, quiet, QUICK) for seed in (1, 1, 2))
    shipped = [Part("model", {}, {**e.arrays, **e.person(0)}).plain() for e in (first, again, other)]
    assert shipped[0] == shipped[1] != shipped[2]


@pytest.mark.parametrize(
    "rows",
    [
        [{"user": "a", "item": "x", "rating": 4}],
        [{"user": user, "item": "x", "rating": 4} for user in "abc"],
        [{"user": user, "item": item, "rating": 4, "time": START_S} for user, item in zip("abcd", "xyzw", strict=True)],
    ],
)
def test_the_least_data_gives_a_sane_answer(rows):
    shipped = Shipped(dataset(rows))
    assert shipped.person("a").predict("x", Moment()) == pytest.approx(4, abs=0.3)
    assert shipped.person("a", [rated("x", 1)]).predict("x", SUN) < 3.5


def test_anonymous_ratings_are_nobodys():
    data = dataset([*two_circles(), *({"user": f"u{user}", "item": "kiosk", "rating": 5} for user in range(9))],
                   items={"item": ["kiosk", "unrated"]})  # fmt: skip
    kiosk, unrated = ([item.id for item in data.items].index(name) for name in ("kiosk", "unrated"))
    events = replace(data.events, user=np.where(data.events.item == kiosk, -1, data.events.user))
    bias = export_predictor(replace(data, events=events), 0, quiet, QUICK).arrays["rating_bias"]
    assert bias[kiosk] == bias[unrated]


def test_no_ratings_no_predictor():
    data = dataset([{"user": "a", "item": "x"}])
    with pytest.raises(TrainingError, match="no ratings"):
        export_predictor(data, 0, quiet)
    with pytest.raises(QueryError, match="predicts no ratings"):
        Shipped(data).person("a").predict("x", Moment())


@pytest.mark.parametrize(("name", "limit"), [("depaul", 0.835), ("filmtrust", 0.787)])
def test_accuracy_on_public_data(public_data, name, limit):
    folder = public_data / "tasks" / name
    queries, answers = (pl.read_csv(folder / f"{part}.csv", infer_schema=False) for part in ("queries", "answers"))
    trust = next(folder.glob("trust.csv"), None)
    data, n_train = read_split(folder / "events.csv", queries.with_columns(answers["rating"]), trust=trust)
    model, test = BayesianRatings(), data.events.take(slice(n_train, None))
    model.fit(replace(data, events=data.events.take(slice(n_train))))
    assert np.sqrt(np.mean((model.predict(Cases.of(test), test.item) - test.rating) ** 2)) <= limit
