"""What a history says of other items, kept for only those that it reaches: in a large catalogue they are few.

Each reached item has a cell, and all the others share one that stays empty.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pocketrec_server.learning.export.arrays import item_count, summed
from pocketrec_server.learning.export.builder import Builder
from pocketrec_server.learning.export.pairs import read_pairs
from pocketrec_server.learning.export.value import Value

#: The rows of the array `spread`.
SPREAD = ("neighbours", "recent_neighbours", "partners", "follows_recent", "unlike_neighbours")
_SIGNS = [[-1 if name == "unlike_neighbours" else 1] for name in SPREAD]


class Spread(NamedTuple):
    """Items that may repeat, each with a weight for one row of `SPREAD`."""

    items: Value
    weights: Value
    rows: Value


def spread(g: Builder, pairs: str, sources: Mapping[str, tuple[Value, Value]]) -> Spread:
    """`sources` has the items that each signal sets out from along a table of pairs, and their strengths."""
    items, strengths = (g.concat(side) for side in zip(*sources.values(), strict=True))
    others, weights = read_pairs(g, pairs, items, strengths.new_axis())
    rows = g.concat(
        [g.full(own.size() * others.size(1), SPREAD.index(name), np.int32) for name, (own, _) in sources.items()]
    )
    return Spread(others.reshape(-1), weights.reshape(-1), rows)


def reach(g: Builder, spreads: Sequence[Spread]) -> dict[str, Value]:
    items, weights, rows = (g.concat(side) for side in zip(*spreads, strict=True))
    reached, count = g.concat([g["own_item"].to(np.int32), items, g["vote_item"]]), item_count(g)

    def numbered(size: Value) -> Value:
        return g.arange(size).to(np.int32)

    def own_cells() -> list[Value]:
        # Where an item is reached several times, any one of its numbers serves as its cell.
        return [g.full(count, 0, np.int32).put(reached.span(1), numbered(reached.size()).span(1)), reached]

    item_cell, cell_item = g.when_several(count < reached.size(), lambda: [numbered(count)] * 2, own_cells)
    cells = cell_item.size()
    sums = summed(g, cells * len(SPREAD), item_cell.pick(items) + rows * cells.to(np.int32), weights)

    def rows_of(listed: Value, first: int) -> Value:
        return g.full(cells, 0, np.int32).put(item_cell.pick(listed), numbered(listed.size()) + first, add=True)

    return {
        "item_cell": item_cell,
        "cell_item": cell_item,
        "cell_slot": rows_of(g["own_item"], 0),
        "cell_vote": rows_of(g["vote_item"], 1),
        "spread": sums.reshape(len(SPREAD), -1).sqrt() * _SIGNS,
    }
