"""One tiny step of each hand-written loop must go down the numerical gradient of its loss."""

import numpy as np
import pytest
from scipy import sparse

from pocketrec_server.learning.models.implicit_loops import rating_epoch, trust_epoch
from pocketrec_server.learning.models.lanes import width_of
from pocketrec_server.learning.models.svdpp import root_mean
from pocketrec_server.learning.models.tensor_loops import cp_epoch, tucker_epoch

RATE, WIDTH = np.float32(2e-4), 16
LANES = width_of(np.empty((0, WIDTH)))
USERS, ITEMS = np.array([0, 0, 0, 1, 1, 2], np.int32), np.array([0, 1, 3, 1, 2, 3], np.int32)
VALUES = np.array([1, -2, 0.5, 2, -1, 1.5], np.float32)
PENALTY, CONTEXT_PENALTY, OTHER = 0.3, 0.2, 0.7


def tables(*shapes):
    rng = np.random.default_rng(0)
    return [rng.normal(0, 0.4, shape).astype(np.float32) for shape in shapes]


def assert_descends(loss, step, parameters):
    exact = [table.astype(float) for table in parameters]
    step(*parameters)
    for table, after in zip(exact, parameters, strict=True):
        gradient = np.empty_like(table)
        for cell in np.ndindex(table.shape):
            sides = []
            for nudge in 1e-5, -2e-5, 1e-5:
                table[cell] += nudge
                sides.append(loss(*exact))
            gradient[cell] = (sides[0] - sides[1]) / 2e-5
        assert np.abs(gradient).max() > 0.2
        assert (table - after) / RATE == pytest.approx(gradient, rel=0.01, abs=0.01)


def squares(*parts):
    return sum(np.sum(part**2) for part in parts)


def test_cp_and_matrix_factorisation():
    contexts = np.array([[0, 2], [1, 3], [-1, 2], [0, -1], [-1, -1], [1, 2]], np.int32)

    def loss(p, q, c, user_bias, item_bias, context_bias):
        total = 0
        for u, i, value, rows in zip(USERS, ITEMS, VALUES, contexts, strict=True):
            rows = rows[rows >= 0]
            guess = user_bias[u] + item_bias[i] + context_bias[rows].sum() + (p[u] * q[i]) @ c[rows].prod(axis=0)
            total += (value - guess) ** 2 + CONTEXT_PENALTY * squares(c[rows] - OTHER)
            total += PENALTY * squares(p[u], q[i], user_bias[u], item_bias[i], context_bias[rows])
        return total / 2

    rates = np.array([RATE, RATE, PENALTY, CONTEXT_PENALTY, OTHER], np.float32)
    parameters = tables((3, WIDTH), (4, WIDTH), (4, WIDTH), 3, 4, 4)
    parameters[2][0, 0] = 0  # A gradient found by dividing would fail here.
    assert_descends(loss, lambda *all_of: cp_epoch(USERS, ITEMS, VALUES, contexts, *all_of, LANES, rates), parameters)


def test_tucker():
    contexts, ranks = np.array([[0, 2], [1, 3], [1, 2], [0, 3], [0, 2], [1, 2]], np.int32), np.array([2, 3])

    def loss(p, q, c, user_bias, item_bias, context_bias, core):
        total = 0
        for u, i, value, rows in zip(USERS, ITEMS, VALUES, contexts, strict=True):
            first, second = c[rows[0], :2], c[rows[1], :3]
            product = np.einsum("xyab,x,y,a,b", core.reshape(2, 3, 2, WIDTH), first, second, p[u, :2], q[i])
            total += (value - user_bias[u] - item_bias[i] - context_bias[rows].sum() - product) ** 2
            total += PENALTY * squares(p[u, :2], q[i], user_bias[u], item_bias[i], context_bias[rows])
            total += CONTEXT_PENALTY * squares(first - [1, 0], second - [1, 0, 0]) + OTHER * squares(core)
        return total / 2

    def step(*parameters):
        rates = np.array([RATE, RATE, PENALTY, CONTEXT_PENALTY, OTHER], np.float32)
        *others, core = parameters
        tucker_epoch(USERS, ITEMS, VALUES, contexts, *others, LANES, rates, ranks, np.zeros(4, bool), core)

    assert_descends(loss, step, tables((3, 8), (4, WIDTH), (4, 8), 3, 4, 4, (12, WIDTH)))


RATED = sparse.csr_array((np.ones(6, np.float32), (USERS, ITEMS)))
TRUST = sparse.csr_array(np.array([[0, 1, 0.5], [1, 0, 0], [0, 0, 0]], np.float32))


def descend_ratings(terms, parameters, penalties, rate):
    layout = np.arange(3), np.array([0, 3, 5, 6]), ITEMS, VALUES, (terms.indptr, terms.indices, terms.data)
    return rating_epoch(*layout, *parameters, tuple(penalties), rate, LANES)


def test_svdpp_and_the_ratings_of_trustsvd():
    terms = sparse.hstack([root_mean(RATED), root_mean(TRUST)], "csr")
    of_user, of_item, of_term = penalties = [np.linspace(0.2, 0.9, size, dtype=np.float32) for size in (3, 4, 7)]

    def loss(p, q, y, user_bias, item_bias):
        total = 0
        for u, i, value in zip(USERS, ITEMS, VALUES, strict=True):
            sets = [rows for rows in (ITEMS[u == USERS], 4 + np.flatnonzero(TRUST.toarray()[u])) if len(rows)]
            whole = p[u] + sum(y[rows].sum(axis=0) / np.sqrt(len(rows)) for rows in sets)
            total += (value - user_bias[u] - item_bias[i] - q[i] @ whole) ** 2
            total += of_user[u] * squares(p[u], user_bias[u]) + of_item[i] * squares(q[i], item_bias[i])
            total += sum(of_term[row] * squares(y[row]) for rows in sets for row in rows)
        return total / 2

    parameters = tables((3, WIDTH), (4, WIDTH), (7, WIDTH), 3, 4)
    assert_descends(loss, lambda *all_of: descend_ratings(terms, all_of, penalties, RATE), parameters)


def test_the_edges_of_trustsvd():
    penalty, edges = np.array([0.3, 0.6, 0.9], np.float32), (TRUST.indptr, TRUST.indices, TRUST.data)

    def loss(p, w):
        pairs = zip(*TRUST.nonzero(), TRUST.data, strict=True)
        return sum((p[u] @ w[v] - weight) ** 2 + penalty[u] * squares(p[u]) for u, v, weight in pairs) / 2

    assert_descends(loss, lambda p, w: trust_epoch(edges, p, w, penalty, RATE, LANES), tables((3, WIDTH), (3, WIDTH)))


def test_svdpp_moving_y_once_for_each_user_equals_moving_it_at_each_rating():
    rate, parameters = np.float32(0.1), tables((3, WIDTH), (4, WIDTH), (4, WIDTH), 3, 4)
    p, q, y, user_bias, item_bias = plain = [table.astype(float) for table in parameters]
    for u, i, value in zip(USERS, ITEMS, VALUES, strict=True):
        own, item = ITEMS[u == USERS], q[i].copy()
        whole = p[u] + y[own].sum(axis=0) / np.sqrt(len(own))
        error = value - user_bias[u] - item_bias[i] - item @ whole
        slopes = [(user_bias, u, 1), (item_bias, i, 1), (p, u, item), (q, i, whole), (y, own, item / np.sqrt(len(own)))]
        for table, rows, slope in slopes:
            table[rows] += rate * (error * slope - PENALTY * table[rows])
    descend_ratings(root_mean(RATED), parameters, [np.full(size, PENALTY, np.float32) for size in (3, 4, 4)], rate)
    for ours, theirs in zip(parameters, plain, strict=True):
        assert ours == pytest.approx(theirs, abs=1e-5)
