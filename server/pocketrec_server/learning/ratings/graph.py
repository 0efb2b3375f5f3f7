"""The `predict` graph. All but its last step is in the units of `Observed.value`.

A person's ratings are a Gaussian process over items, contexts and times. The profile holds its mean after the ratings
that training saw. A rating made or undone since then moves that mean by Bayes' rule, so none counts twice.
"""

from typing import NamedTuple

import numpy as np

from pocketrec_server.learning.dataset import NO_TIME
from pocketrec_server.learning.export.arrays import read_rows
from pocketrec_server.learning.export.builder import Builder
from pocketrec_server.learning.export.value import Value
from pocketrec_server.learning.ratings.effects import FIRST_SPAN, ITEM, TIME_SPANS_S

#: Folding in looks at this many of the latest trained ratings, and as many new ones.
WINDOW = 200
_MOST_STEPS = 64


class _Trained(NamedTuple):
    """The latest ratings of the profile."""

    keys: Value
    weight: Value
    undone: Value


def predict(g: Builder, n_names: int) -> Value:
    """[asked rows]."""
    rated = ~g["history_rating"].is_nan()
    fresh = rated & g["history_fresh"]
    # Summing a stranger's empty history would crash onnxruntime 1.21.
    n_fresh, n_rated = (mask.nonzero().size() for mask in (fresh, rated))
    unchanged = (n_fresh.equals(0) & n_rated.equals(g["rating_own_weight"].size() - 1)).reshape()
    return g.when(unchanged, lambda: as_trained(g, n_names), lambda: _folded_in(g, rated, fresh, n_names)).reshape(-1)


def as_trained(g: Builder, n_names: int) -> Value:
    """The same for someone who has rated nothing since, and undone nothing."""
    return _as_rating(g, _estimate(g, _asked(g, n_names), n_names), g["rating_range"])


def _asked(g: Builder, n_names: int) -> Value:
    return _keys_of(g, g["asked_item"], g["asked_time_s"], g["asked_token"], n_names)


def _keys_of(g: Builder, item: Value, time_s: Value, tokens: Value, n_names: int) -> Value:
    """`effects.own_keys` for [points] of items and times, and [points, any] of context tokens."""
    columns = [item.whole().new_axis(), (time_s - NO_TIME).new_axis() / list(TIME_SPANS_S)]
    if n_names:
        matches = tokens.op("Pad", [0, 0, 0, 1]).new_axis().equals(g["rating_token"]).real()
        token, names = matches.argmax(2), np.arange(n_names)
        fills = g["rating_token_name"][token].new_axis().equals(names).real() * matches.reduce("Max", 2, keep=True)
        columns.append((fills * (token + n_names).real().new_axis()).reduce("Max", 1).whole().at_least(names))
    return g.concat(columns, 1)


def _estimate(g: Builder, keys: Value, n_names: int) -> Value:
    """[points]: the mean that training left."""
    row = _item_row(g, keys)
    total = g["rating_bias"][row].real() + _facing(g, row) @ g["rating_taste"]
    if n_names:
        everything = row * 0 + g["rating_cell_start"].size() - 2
        rows = g.stack([row, g["rating_category_row"][row].whole(), everything], 1)
        codes = keys.span(-n_names, axis=1).new_axis(1).new_axis(1)
        cell_codes, offsets = read_rows(g, "rating_cell", rows, None)
        total += (cell_codes.whole().new_axis().equals(codes).real().sum(3) * offsets).sum(2).sum(1)
    return total + _own_covariance(g, keys, g["rating_own_key"]) @ g["rating_own_weight"].real()


def _as_rating(g: Builder, value: Value, within: Value) -> Value:
    centre, spread = g["rating_scale"][0], g["rating_scale"][1]
    return (value * spread + centre).at_least(within.reduce("Min")).at_most(within.reduce("Max"))


def _item_row(g: Builder, keys: Value) -> Value:
    """The last row is that of an item which the model does not know."""
    n_rows = g["rating_bias"].size()
    return keys.take(ITEM, 1).at_least(-1).at_most(n_rows - 1) % n_rows


def _facing(g: Builder, row: Value) -> Value:
    factors = g["rating_factors"][row].real() * g["rating_factor_scale"][row].real().new_axis()
    return factors.op("Pad", [0, 1, 0, 0], 1.0)


def _own_covariance(g: Builder, left: Value, right: Value) -> Value:
    """[left, right]: the summed variances of the effects in all of whose columns two points agree."""
    differ = (~left.new_axis(1).equals(right)).real()
    agree = (1 - differ @ g["rating_effect_columns"]).relu()
    doubt = (1 - differ.take(ITEM, 2)) * g["rating_doubt"][_item_row(g, left)].real().new_axis()
    return ((agree * g["rating_effect_variance"]).sum(2) + doubt) / g["rating_care"].sqrt()


def _folded_in(g: Builder, rated: Value, fresh: Value, n_names: int) -> Value:
    asked, trained = _asked(g, n_names), _latest_trained(g, rated & ~fresh)
    new = fresh.nonzero().span(-WINDOW)
    ratings = g["history_rating"][new]
    new_keys = _keys_of(g, g["history_item"][new], g["history_time_s"][new], g["history_context"][new], n_names)
    means = _estimate(g, g.concat([asked, new_keys]), n_names)
    surprise = (ratings - g["rating_scale"][0]) / g["rating_scale"][1] - means.span(asked.size())

    # Each row of the covariance is a point that is asked for or known, and each column one that is known.
    known = g.concat([trained.keys, new_keys])
    points = g.concat([asked, known])
    facing = _facing(g, _item_row(g, points))
    covariance = facing @ g["rating_covariance"] @ facing.span(asked.size()).transposed()
    covariance += _own_covariance(g, points, known)
    among_known = covariance.span(asked.size())
    counts = g.concat([1 - trained.undone, g.full(new.size(), 1)])
    undone = g.concat([trained.undone * trained.weight, g.full(new.size(), 0)])
    target = g.concat([trained.weight * 0, surprise]) + among_known.dot(undone)
    change = _solve(g, among_known, g["rating_noise"] / g["rating_care"], target * counts, counts)
    value = means.span(0, asked.size()) + covariance.span(0, asked.size()).dot(change - undone)
    return _as_rating(g, value, g.concat([g["rating_range"], ratings]))


def _latest_trained(g: Builder, still_there: Value) -> _Trained:
    keys = g["rating_own_key"].span(-WINDOW)
    rows = still_there.nonzero()
    same_item = keys.take([ITEM], 1).equals(g["history_item"][rows].whole())
    same_time = keys.take([FIRST_SPAN], 1).equals(g["history_time_s"][rows] - NO_TIME)
    # Old events that were merged into one row have lost their times.
    found = (same_item & (same_time | (g["history_occasions"][rows] > 1))).real().op("Pad", [0, 0, 0, 1])
    return _Trained(keys, g["rating_own_weight"].span(-WINDOW).real(), 1 - found.reduce("Max", 1))


def _solve(g: Builder, covariance: Value, noise: Value, target: Value, counts: Value) -> Value:
    """`(covariance + noise) x = target` among the points where `counts` is 1, by conjugate gradients."""

    def step(x: Value, rest: Value, direction: Value, square: Value, steps: Value) -> list[Value]:
        image = covariance.dot(direction) * counts + direction * noise
        length = square / (direction * image).sum()
        rest -= image * length
        new_square = rest.reduce("SumSquare")
        go_on = (new_square > 1e-7) & (steps < _MOST_STEPS)
        return [go_on, x + direction * length, rest, rest + direction * (new_square / square), new_square, steps + 1]

    square = target.reduce("SumSquare")
    return g.loop(square > 1e-7, [target * 0, target, target, square, g.constant(1)], step)[0]
