"""The default model finds what was planted, and goes on learning with no server."""

from dataclasses import replace

import numpy as np
import pytest

from pocketrec_server.learning.blend.columns import Columns
from pocketrec_server.learning.blend.factors import FactorSettings, fit_taste
from pocketrec_server.learning.blend.fitting import Choices, _Descent, fit_linear, fit_network, fit_rough
from pocketrec_server.learning.blend.network import PRIOR, Network
from pocketrec_server.learning.blend.signals import NAMES
from pocketrec_server.learning.crowd import Crowd
from pocketrec_server.learning.dataset import Item
from pocketrec_server.learning.export.builder import compute
from pocketrec_shared.actions import Action
from pocketrec_shared.errors import TrainingError
from pocketrec_shared.ranking.query import CRITERIA, Feedback, Limits, Moment, Query
from tests.support.world import DAY_S, HOUR_S, MONDAY_S, World, dataset, event, ids, spot

MORNING = Moment(at=spot(0), time_s=MONDAY_S + 8 * HOUR_S)
EVENING = replace(MORNING, time_s=MONDAY_S + 20 * HOUR_S)
NEW_MUSEUMS = Query(limits=Limits(categories=["museum"], repeats=False), k=3)


def scores(person, query=None):
    return {line.item: line.score for line in person.recommend(query or Query(EVENING, k=400))}


def test_the_list_follows_the_hour_and_says_so(town):
    person = town.person("u3")
    morning, evening = (person.recommend(Query(moment))[0] for moment in (MORNING, EVENING))
    assert (morning.item, evening.item) == ("p12", "p13")
    assert "you often come here on weekday mornings" in morning.reasons
    assert "you often come here in the evening" in evening.reasons
    assert town.trained.report["ndcg@10"] > 0.7


@pytest.mark.parametrize(("user", "remainder"), [("u0", 2), ("u1", 6)])
def test_new_items_suit_the_persons_taste(town, user, remainder):
    assert {int(item[1:]) % 8 for item in ids(town.person(user).recommend(NEW_MUSEUMS))} == {remainder}


def test_a_stranger_gets_what_suits_the_context_and_is_told_it_is_a_fallback(town):
    found = town.person().recommend(Query(replace(EVENING, at=None), k=3))
    assert {line.category for line in found} == {"bar"}
    assert all(line.fallback for line in found)
    assert "fallback" in found.notes[0]
    assert {line.category for line in town.person().recommend(Query(replace(MORNING, at=None), k=3))} == {"cafe"}


def test_an_unknown_context_is_left_out_and_named(town):
    person = town.person("u3")
    plain = person.recommend(Query(replace(MORNING, context={"device": "laptop"})))
    strange = person.recommend(Query(replace(MORNING, context={"Weather": "Hail"})))
    assert (plain.notes, plain[0].fallback) == ([], False)
    assert (ids(strange), strange[0].fallback) == (ids(plain), True)
    assert "weather=hail" in strange.notes[0]


def test_an_operators_own_context_needs_no_code():
    events = [
        event(f"u{user}", f"{'cinema' if rain else 'beach'}{(user + day) % 3}", weather="rain" if rain else "sun")
        for user in range(12)
        for day, rain in enumerate([True, False] * 6)
    ]
    world = World(dataset(events), repeats=True)
    for person in (world.person("u0"), world.person()):
        for weather, kind in (("Rain", "cinema"), ("sun", "beach")):
            assert {item[:-1] for item in ids(person.recommend(Query(Moment(context={"weather": weather}), k=3)))} == {
                kind
            }


def test_feedback_has_its_weight_at_once(town):
    def score_after(action, rating=None):
        return scores(town.person("u3", [Feedback("p203", action, rating, MORNING)]))["p203"]

    plain = scores(town.person("u3"))["p203"]
    assert (
        score_after(Action.DISLIKE)
        < plain
        < score_after(Action.VIEW)
        < score_after(Action.CHOOSE)
        < score_after(Action.LIKE)
    )
    assert score_after(Action.RATE, 1) < plain < score_after(Action.RATE, 5)


def test_the_latest_opinion_wins(town):
    dislike, like = (Feedback("p13", action, moment=MORNING) for action in (Action.DISLIKE, Action.LIKE))
    assert "p13" not in ids(town.person("u3", [dislike]).recommend(Query(EVENING)))
    assert ids(town.person("u3", [dislike, like]).recommend(Query(EVENING)))[0] == "p13"


@pytest.mark.parametrize(("liked", "remainder"), [("p2", 2), ("p6", 6)])
def test_one_like_steers_a_newcomer_and_a_dislike_steers_away(town, liked, remainder):
    for action, expected in ((Action.LIKE, remainder), (Action.DISLIKE, 8 - remainder)):
        found = town.person(None, [Feedback(liked, action, moment=MORNING)]).recommend(NEW_MUSEUMS)
        assert {int(item[1:]) % 8 for item in ids(found)} == {expected}
        assert not found[0].fallback


def test_an_event_counts_the_same_on_the_device_as_in_a_profile():
    items, past = (
        [Item(name, tags=(name[0],)) for name in ("a1", "a2", "b1", "b2")],
        [event("me", "b1", time_s=MONDAY_S)],
    )
    feedback = Feedback("a1", Action.LIKE, moment=replace(MORNING, context={"mood": "good"}))
    before = World(dataset(past, items))
    after = World(
        dataset([*past, event("me", "a1", Action.LIKE, time_s=MORNING.time_s, at=MORNING.at, mood="good")], items)
    )
    # How strong a usual liking is has been learned anew, so the two agree closely and not exactly.
    assert scores(before.person("me", [feedback])) == pytest.approx(scores(after.person("me")), abs=0.1)
    assert scores(after.person("me", undone=[feedback])) == pytest.approx(scores(before.person("me")), abs=0.1)


def test_the_folded_in_vector_is_the_one_that_als_finds(town):
    settings = FactorSettings()
    few = World(replace(town.dataset, events=town.dataset.events.take(slice(0, None, 12))))
    assert few.trained.report["held_out_choices"] == 0
    users, items = fit_taste(Crowd(few.dataset), settings, 0)
    # Scores are compared, since the sign of each factor is arbitrary.
    expected, arrays = items @ users[5], few.person("u5").arrays
    shipped = arrays["factor_level"] * arrays["factor_scale"][:, None]
    assert expected.max() > 0.01
    assert shipped @ arrays["person_vector"][0] == pytest.approx(expected, abs=0.02 * float(expected.max()))


def test_a_long_history_is_merged_and_loses_no_count():
    events = [event("me", f"i{number % 3}", time_s=MONDAY_S - number * DAY_S // 4) for number in range(2600)]
    profile = World(dataset(events), repeats=False).profile("me")
    assert len(profile.arrays["history_item"]) == 2003
    assert np.bincount(profile.arrays["history_item"], profile.arrays["history_count"]).tolist() == [867, 867, 866]


def test_training_repeats_by_seed(town):
    again, other = (World(town.dataset, repeats=True, seed=seed) for seed in (0, 1))
    assert again.model.shipped() == town.model.shipped() != other.model.shipped()
    assert again.profile("u1").shipped() == town.profile("u1").shipped()


@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_model_with_nan_is_never_released(town, monkeypatch):
    monkeypatch.setattr(Crowd, "usual_liking", float("nan"))
    with pytest.raises(TrainingError, match="not numbers"):
        World(dataset([event("me", "tea")]))


def planted_choices(count):
    """A habit counts only for a person who has been idle."""
    rng = np.random.default_rng(0)
    signals = np.zeros((count, 8, len(NAMES)), np.float32)
    signals[:, :, NAMES.index("times")] = rng.uniform(0, 2, (count, 8))
    signals[:, :, NAMES.index("popularity")] = rng.uniform(0, 2, (count, 8))
    signals[:, :, NAMES.index("idle")] = rng.integers(2, size=(count, 1))
    utility = 4 * signals[:, :, NAMES.index("times")] * signals[:, :, NAMES.index("idle")] + rng.gumbel(size=(count, 8))
    order = np.argsort(-utility, axis=1)
    return Choices(np.take_along_axis(signals, order[:, :, None], 1), np.zeros((count, 8), np.float32))


def parts_of(network, signals, tilt=1):
    arrays = {"signals": np.array(signals.T, np.float32, order="C"), "tilt": np.full(len(CRITERIA), tilt, "f")}
    return compute(lambda g: {"parts": network.parts(Columns(NAMES, g["signals"]), g["tilt"])}, arrays)["parts"]


@pytest.mark.parametrize("bent", [False, True])
def test_what_a_reason_is_worth_is_what_the_score_loses_without_it(bent):
    rng, network = np.random.default_rng(0), Network.flat()
    if bent:
        first, second = rng.normal(0, 0.3, network.first.shape), rng.normal(0, 0.3, network.second.shape)
        network = replace(network, first=first * (rng.random((len(NAMES), 1)) < 0.7), second=second, highest=PRIOR + 1)
    signals, instead, tilt = (rng.random(shape, "f") * 2 for shape in ((9, len(NAMES)), len(NAMES), len(CRITERIA)))
    groups, rows = rng.random((6, len(NAMES))) < [[0], [0.02], [0.1], [0.1], [0.5], [1]], np.array([7, 2, 3])
    arrays = {"signals": signals.T.copy(), "rows": rows, "instead": instead[:, None], "tilt": tilt}

    def losses(g):
        return {"losses": network.losses(Columns(NAMES, g["signals"]), g["rows"], g["instead"], groups, g["tilt"])}

    whole, *left = (parts_of(network, np.where(group, instead, signals[rows]), tilt).sum(1) for group in (0, *groups))
    assert compute(losses, arrays)["losses"] == pytest.approx(whole - np.array(left), abs=1e-3)


def test_the_network_in_the_graph_learns_what_no_linear_blend_can():
    network = fit_network(planted_choices(3000), 0)
    probes = np.zeros((3, len(NAMES)), np.float32)
    probes[:2, NAMES.index("times")], probes[1:, NAMES.index("idle")] = 1.5, 1
    parts = parts_of(network, probes)
    assert parts[1].sum() - parts[0].sum() > 3
    assert not parts[2].any(), "a signal without data adds nothing"


def test_a_habit_keeps_nothing_off_the_shortlist():
    signals, last = np.zeros((200, 2, len(NAMES)), np.float32), NAMES.index("last_events")
    signals[:, 1, last] = 1
    choices = Choices(signals, np.zeros((200, 2), np.float32))
    assert fit_linear(choices, np.ones(len(NAMES), bool))[last] < -1
    assert fit_rough(choices)[last] == 0


def test_the_networks_slopes_agree_with_finite_differences():
    choices, rng = planted_choices(200), np.random.default_rng(0)
    choices = Choices(choices.signals.astype(float), choices.offset)
    batch = np.arange(len(choices))
    descent = _Descent(choices, batch, PRIOR.astype(float), rng)
    descent.weights = [weights + rng.normal(0, 0.1, weights.shape) for weights in descent.weights]
    for weights, slope in zip(descent.weights, descent.slopes(batch), strict=True):
        direction = rng.normal(0, 1e-7, weights.shape)
        before = descent.loss(batch)
        weights += direction
        assert descent.loss(batch) - before == pytest.approx((slope * direction).sum(), rel=1e-3)


def test_a_kiosks_anonymous_taps_alone_teach_what_suits_the_hour():
    taps = [
        event(None, item, time_s=MONDAY_S - day * DAY_S + hour * HOUR_S)
        for day in range(1, 40)
        for item, hour in (("bun", 8), ("beer", 20))
    ]
    person = World(dataset(taps, [Item("soap")])).person()
    assert [ids(person.recommend(Query(moment))) for moment in (MORNING, EVENING)] == [
        ["bun", "beer", "soap"],
        ["beer", "bun", "soap"],
    ]


@pytest.fixture(scope="module")
def family():
    places = {
        "usual": ("cafe", 0),
        "next door": ("cafe", 0.3),
        "park": ("park", 0.1),
        "far": ("cafe", 160),
        "gym": ("gym", 1),
    }
    items = [Item(name, None, None, category, (), *spot(km)) for name, (category, km) in places.items()]
    visits = [event("me", "usual", time_s=MORNING.time_s - day * DAY_S, at=spot(0)) for day in range(1, 20)]
    return World(dataset(visits, items))


def test_with_little_data_a_habit_yields_to_a_journey_an_interest_and_never_again(family):
    def first(moment, *feedback):
        return family.person("me", feedback).recommend(Query(moment))[0].item

    assert first(MORNING) == "usual"
    assert first(replace(MORNING, at=spot(160))) == "far"
    assert first(replace(MORNING, context={"interest": "gyms"})) == "gym"
    assert first(MORNING, Feedback("usual", Action.NEVER, moment=MORNING)) == "next door"


def test_looking_is_not_going(family):
    found = family.person("me", [Feedback("gym", Action.VIEW, moment=EVENING)] * 12).recommend(Query(EVENING))
    assert found[ids(found).index("gym")].reasons[0] == "you have come across this before"


def test_a_tagged_item_is_known():
    world = World(dataset(items=[Item("new")], tags=[("me", "old", "good")]), repeats=False)
    assert ids(world.person("me").recommend(Query())) == ["new"]
