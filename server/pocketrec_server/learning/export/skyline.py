"""Dominance, Sort-Filter-Skyline and thinning, as graphs. Points are [axes, points], and more is better."""

import numpy as np

from pocketrec_server.learning.export.builder import Builder
from pocketrec_server.learning.export.value import Value

MAX_AXES = 4


def _lead(points: Value, others: Value) -> Value:
    """Above 0 where a point dominates the other, 0 where they are equal, and below 0 where it is worse on an axis."""
    return (points - others).op("Sign").op("LeakyRelu", alpha=float(MAX_AXES)).sum(0)


def undominated(points: Value) -> Value:
    """Compares every pair, so it is for a page of a list."""
    return _lead(points.new_axis(2), points.new_axis(1)).relu().sum(0).equals(0)


def sort_filter_skyline(g: Builder, points: Value, key: Value) -> Value:
    """The mask of the skyline, in memory linear in the number of points. They must be finite.

    Points are taken by falling `key`, ties by their coordinates, so a dominator must never have the lower key. The
    first that is left is on the skyline, with its duplicates, and takes with it all that it dominates.
    """

    def step(left: Value, kept: Value) -> list[Value]:
        rest, keys = points.take(left, 1), key[left]
        first = rest.take(keys >= keys.reduce("Max"), 1)
        for axis in range(MAX_AXES):
            along = first[points.size().reshape().at_most(axis + 1) - 1]
            first = first.take(along >= along.reduce("Max"), 1)
        lead = _lead(first.span(0, 1, axis=1), rest)
        remaining = left[lead < 0]
        return [(remaining.size() > 0).reshape(), remaining, g.concat([kept, left[lead.equals(0)]])]

    size = key.size()
    _, kept = g.loop((size > 0).reshape(), [g.arange(size), g.constant(np.empty(0, np.int64))], step)
    return g.full(size, False, bool).put(kept, g.full(kept.size(), True, bool))


def even_spread(g: Builder, points: Value, count: Value) -> Value:
    """`count` of the points: the best on each axis, then again and again the one farthest from those taken.

    Distance is measured in ranks, since the axes have no common unit.
    """
    size = points.size(1)
    ranks = (-points.top(size, axis=1)[1]).top(size, axis=1)[1].real()
    count = count.at_most(size)

    def step(taken: Value, gap: Value) -> list[Value]:
        pick = gap.argmax(keep=True)
        away = (ranks - ranks.take(pick, 1)).reduce("SumSquare", 0)
        gap = (gap < np.inf).where(gap.at_most(away), gap).put(pick, g.constant([-1.0]))
        taken = g.concat([taken, pick])
        return [(taken.size() < count).reshape(), taken, gap]

    best = points.argmax(1)
    gap = g.full(size, 1e30).put(best, g.full(best.size(), np.inf))
    return g.loop((count > 0).reshape(), [g.constant(np.empty(0, np.int64)), gap], step)[0]
