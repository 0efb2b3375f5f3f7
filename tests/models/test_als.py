"""What `fit_als` promises of its factors, and the shuffling of ratings."""

import numpy as np
import pytest
from scipy import sparse

from pocketrec_server.learning.models import als, feedback
from pocketrec_server.learning.models.als import AlsSettings, fit_als
from pocketrec_server.learning.models.feedback import Targets
from tests.support import planted


def confidence():
    rng = np.random.default_rng(0)
    cells = rng.random((60, 40)) * (rng.random((60, 40)) < 0.3)
    cells[[0, 17, -1]] = cells[:, [0, 5, -1]] = 0
    return sparse.csr_array(cells)


@pytest.mark.parametrize("factors", [3, 64])
def test_each_person_solves_their_own_equations(factors):
    matrix = confidence()
    users, items = fit_als(matrix, AlsSettings(factors, penalty=2, epochs=200), seed=0)
    assert (users.shape, items.shape) == ((60, factors), (40, factors))
    assert not items[[0, 5, -1]].any()
    assert np.abs(users @ items.T).max() > 0.2
    for vector, row in zip(users, matrix.toarray(), strict=True):
        exact = np.linalg.solve(np.eye(factors) + items.T * row @ items, ((row > 0) + row) @ items)
        assert vector == pytest.approx(exact, abs=1e-3)


def test_sharing_the_rows_among_threads_changes_nothing(monkeypatch):
    whole = fit_als(confidence(), AlsSettings(), seed=0)
    monkeypatch.setattr(als, "_ENTRIES_PER_TASK", 7)
    for shared, alone in zip(fit_als(confidence(), AlsSettings(), seed=0), whole, strict=True):
        assert np.array_equal(shared, alone)


def test_no_penalty_and_more_factors_than_items():
    users, items = fit_als(sparse.csr_array(np.full((300, 3), 50.0)), AlsSettings(penalty=0), seed=0)
    assert users @ items.T == pytest.approx(np.ones((300, 3)), abs=0.01)


@pytest.mark.parametrize("many_rows", [1, 10**9])
def test_every_rating_is_a_target_once_in_a_new_order(monkeypatch, many_rows):
    monkeypatch.setattr(feedback, "_MANY_ROWS", many_rows)
    data = planted.dataset(True)
    targets, events = Targets.of(data, np.random.default_rng(0)), data.events
    assert sorted(targets.event) == list(range(len(events)))
    assert abs(np.corrcoef(targets.event, np.arange(len(events)))[0, 1]) < 0.2
    assert targets.mean + targets.unit * targets.value == pytest.approx(events.rating[targets.event], abs=1e-5)
