"""What training holds back, and how it asks for it."""

import numpy as np
import pytest

from pocketrec_server.learning.blend import votes
from pocketrec_server.learning.blend.holdout import Holdout, repeats_are_usual
from pocketrec_server.learning.crowd import Crowd
from tests.support.world import DAY_S, MONDAY_S, World, dataset, event, spot


@pytest.fixture(scope="module")
def shelves():
    """Each of twelve people goes through twenty films a minute apart, on each of three days."""
    return dataset(
        [
            event(f"u{user}", f"film{(7 * user + film) % 90}", time_s=MONDAY_S + film // 20 * DAY_S + film % 20 * 60)
            for user in range(12)
            for film in range(60)
        ]
    )


@pytest.fixture(scope="module")
def world(shelves):
    return World(shelves, repeats=False)


class Impersonal:
    def personal(self, user):
        return {}


@pytest.mark.parametrize("varied", [False, True])
def test_a_sitting_shares_its_lists_and_no_history_has_the_answer(shelves, world, varied):
    holdout = Holdout(shelves, False, 0)
    cases = list(holdout.cases(Impersonal(), world.ranker, holdout.choices, varied))
    assert sorted(np.concatenate([case.chosen for case in cases])) == sorted(shelves.events.item[holdout.choices])
    assert len(cases) < len(holdout.choices) / 3
    for case in cases:
        assert not np.isin(case.chosen, case.person.arrays["history_item"]).any()


def test_where_items_repeat_each_moment_is_asked_for(shelves, world):
    holdout = Holdout(shelves, True, 0)
    assert [len(case.chosen) for case in holdout.cases(Impersonal(), world.ranker, holdout.choices, True)] == [1] * len(
        holdout.choices
    )


def test_only_training_asks_without_the_position(world):
    visits = [event(f"u{row % 12}", f"film{row % 7}", time_s=MONDAY_S + row * 60, at=spot(0)) for row in range(2000)]
    holdout = Holdout(dataset(visits), True, 0)

    def unplaced(varied):
        cases = holdout.cases(Impersonal(), world.ranker, holdout.choices, varied)
        return np.mean([case.query.moment.at is None for case in cases])

    assert unplaced(False) == 0
    assert 0.04 < unplaced(True) < 0.2


def test_a_few_held_out_choices_give_no_figure(world):
    assert 30 <= world.trained.report["held_out_choices"] < 200
    assert world.trained.report["ndcg@10"] is None


def test_votes_are_the_same_in_any_block_and_whoever_else_is_asked(shelves, monkeypatch):
    crowd = Crowd(shelves)
    whole = votes.Votes(crowd)
    expected = {user: whole.of(user) for user in (4, 5, 11)}
    monkeypatch.setattr(votes, "_BLOCK_USERS", 5)
    few = votes.Votes(crowd, np.array(list(expected)))
    for user, arrays in expected.items():
        assert arrays["vote_level"].any()
        np.testing.assert_equal(few.of(user), arrays)
    assert not len(few.of(0)["vote_item"])


def test_rating_an_item_again_is_no_return_to_it():
    ratings = [event(f"u{user}", f"film{film}", rating=n) for user in range(10) for film in range(5) for n in (2, 4)]
    assert not repeats_are_usual(dataset([*ratings, event("u0", "film0")]).events)
    assert repeats_are_usual(dataset(ratings + [event(f"u{user}", "film0") for user in range(10)]).events)
