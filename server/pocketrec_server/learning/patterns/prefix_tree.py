"""The counted prefix trees of FP-growth, stacked in one table of nodes.

Path `p` is `item[start[p]:start[p + 1]]`, from the root down, and stands for `weight[p]` baskets.
"""

import numpy as np
from numba import njit

from pocketrec_server.learning.dataset import Array
from pocketrec_server.learning.models.lanes import prefetch
from pocketrec_server.learning.patterns.itemsets import SCRAMBLER

# Columns of a node. Node 0 is the root of every tree.
_ITEM, _PARENT, _COUNT = range(3)
#: Paths share an item's nodes only if it is in one path of so many. A rarer one would seldom repay the search.
_SHARED_ONE_IN = 8
#: A path's own nodes lie just before its end. These are in the three lines of the cache before that one's.
_NODES_BACK = 5, 10, 15


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def drop_uncounted(start: Array, item: Array, count: Array, paths_with: Array) -> int:
    """Takes the items with no count out of the paths, and tallies the others. Returns the entries that are left."""
    free = first = np.int64(start[0])
    for path in range(len(start) - 1):
        old, start[path] = start[path], free
        for entry in range(old, start[path + 1]):
            item[np.uint64(free)] = x = item[entry]
            free += count[x] > 0
    start[-1] = free
    for x in item[first:free]:
        paths_with[x] += 1
    return int(free - first)


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def insert(
    start: Array,
    item: Array,
    weight: Array,
    items: Array,
    count: Array,
    nodes: Array,
    first: int,
    listed: Array,
    begin: Array,
    end: Array,
    slots: Array,
) -> int:
    """Makes a tree from row `first` on, and returns the first row that it leaves free.

    `end` comes as the tally of `drop_uncounted`. Then the nodes of item `x` are `listed[begin[x]:end[x]]`.
    """
    free, shared_entries, least = first, 0, 1 << 32
    for x in items:
        if end[x] * _SHARED_ONE_IN >= len(start):
            least = min(least, count[x])
    for x in items:
        shared_entries += end[x] * (count[x] >= least)
        begin[x], end[x], free = free, free, free + end[x]
    bits = 1
    while 1 << bits < 2 * shared_entries:
        bits += 1
    mask = (1 << bits) - 1
    for slot in range(mask + 1):
        slots[slot] = 0

    n_nodes = np.uint32(first)
    for path in range(len(start) - 1):
        parent = np.uint32(0)
        for entry in range(start[path], start[path + 1]):
            x, node = item[entry], n_nodes
            if count[x] >= least:
                slot = ((np.int64(parent) << 20) + x) * SCRAMBLER >> (64 - bits) & mask
                while slots[slot] and (nodes[slots[slot], _PARENT] != parent or nodes[slots[slot], _ITEM] != x):
                    slot = (slot + 1) & mask
                node = slots[slot] = slots[slot] or n_nodes
            if node == n_nodes:
                nodes[node, _ITEM], nodes[node, _PARENT], nodes[node, _COUNT] = x, parent, weight[path]
                listed[end[x], 0] = node
                end[x] += 1
                n_nodes = np.uint32(n_nodes + 1)
            else:
                nodes[node, _COUNT] += weight[path]
            parent = node
    return free


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def prefix_paths(nodes: Array, ends: Array, start: Array, item: Array, weight: Array, count: Array, met: Array) -> int:
    """The path above each of the nodes `ends`, written to the end of `item`. Counts their items, and lists them."""
    for path in range(len(ends)):
        # In a loop of their own, these reads from all over memory overlap.
        start[path], weight[path] = nodes[ends[path, 0], _PARENT], nodes[ends[path, 0], _COUNT]
        for back in _NODES_BACK:
            prefetch(nodes, ends[path, 0] - back)
    n_met, free = 0, len(item)
    start[len(ends)] = free
    for path in range(len(ends) - 1, -1, -1):
        above, baskets = start[path], weight[path]
        while above:
            free -= 1
            item[np.uint64(free)] = met[np.uint64(n_met)] = x = nodes[above, _ITEM]
            n_met += count[x] == 0
            count[x] += baskets
            above = nodes[above, _PARENT]
        start[path] = free
    return n_met
