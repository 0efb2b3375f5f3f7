"""What a history says of other items, kept for only those that it reaches: in a large catalogue they are few.

Each reached item has a cell, and all the others share one that stays empty.
"""

from collections.abc import Mapping

import numpy as np

from pocketrec_server.learning.export.arrays import item_count, summed
from pocketrec_server.learning.export.builder import Builder
from pocketrec_server.learning.export.value import Value

#: The rows of `spread`. How much the person likes each item comes first, so a cell finds it in the flat array.
SPREAD = ("liking", "neighbours", "recent_neighbours", "partners", "follows_recent", "unlike_neighbours")
SPREAD_SIGNS = np.array([[-1 if name == "unlike_neighbours" else 1] for name in SPREAD])


def reach(g: Builder, spread: Mapping[str, tuple[Value, Value]]) -> dict[str, Value]:
    """`spread` has items and their weights, which may repeat and are summed. Those of `liking` are `own_item`."""
    items = {name: spread[name][0].reshape(-1).to(np.int32) for name in SPREAD}
    reached, count = g.concat([[-1], *items.values(), g["vote_item"]]), item_count(g)
    few = count < reached.size()

    def numbered(size: Value) -> Value:
        return g.arange(size).to(np.int32)

    # Where an item is reached several times, any one of its numbers serves as its cell.
    item_cell = g.when(
        few,
        lambda: numbered(count),
        lambda: g.full(count, 0, np.int32).put(reached.span(1), numbered(reached.size()).span(1)),
    )
    cell_item = g.when(few, lambda: numbered(count), lambda: reached)
    cells, width = cell_item.size(), cell_item.size().to(np.int32)
    places = g.concat([item_cell.pick(items[name]) + width * row for row, name in enumerate(SPREAD)])
    sums = summed(g, cells * len(SPREAD), places, g.concat([spread[name][1].reshape(-1) for name in SPREAD]))

    def rows_of(listed: Value, first: int) -> Value:
        return g.full(cells, 0, np.int32).put(item_cell[listed], numbered(listed.size()) + first, add=True)

    return {
        "item_cell": item_cell,
        "cell_item": cell_item,
        "cell_slot": rows_of(g["own_item"], 0),
        "cell_vote": rows_of(g["vote_item"], 1),
        "spread": sums.reshape(len(SPREAD), -1).sqrt(),
    }


def own_slots(g: Builder, items: Value) -> Value:
    return g["cell_slot"][g["item_cell"][items]]


def liking(g: Builder, items: Value) -> Value:
    """For items in any shape."""
    cells = g["item_cell"].pick(items.reshape(-1))
    return g["spread"].reshape(-1).pick(cells).op("Reshape", items.shape(), allowzero=1)
