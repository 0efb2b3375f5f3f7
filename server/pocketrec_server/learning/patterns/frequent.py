"""Frequent itemsets by FP-growth (Han, Pei and Yin, 2000).

An item that is in every basket of a conditional tree, a perfect extension, stays out of the tree and doubles the
itemsets found below it. That covers the single-path case, and makes an answer that is too large show at once.
"""

import numpy as np
from numba import njit

from pocketrec_server.learning.dataset import Array
from pocketrec_server.learning.patterns.baskets import Baskets
from pocketrec_server.learning.patterns.itemsets import (
    MAX_PATTERNS,
    SCRAMBLER,
    Itemsets,
    MiningError,
    ranked,
    with_room,
)

# Columns of a node of a tree. Node 0 is the root of them all, and also ends each item's list of nodes.
_ITEM, _PARENT, _COUNT, _NEXT = range(4)
# An itemset that was found is an earlier one, its parent, and one item more. Its count is its support.
_SIZE = 3


def frequent_itemsets(baskets: Baskets, min_support: int, max_size: int | None = None) -> Itemsets:
    """Every itemset that is in `min_support` baskets or more. Of equal support, the smaller comes first."""
    if min_support < 1 or (max_size is not None and max_size < 1):
        raise MiningError("the minimum support and the largest size must be 1 or more")
    support = np.bincount(baskets.item, minlength=baskets.n_items)
    order = np.argsort(-support, kind="stable")[: np.count_nonzero(support >= min_support)].astype(np.int32)
    start, item, _ = ranked(baskets, order)
    most = min(max_size or len(order), len(order))
    found = _grow(start, item, len(order), min(min_support, len(baskets) + 1), most, MAX_PATTERNS)
    if not len(found):
        raise MiningError(
            f"more than {MAX_PATTERNS:,} itemsets are in {min_support:,} or more of the {len(baskets):,} baskets: "
            "raise the minimum support, or limit the size of an itemset"
        )
    return Itemsets(*_spelled_out(found, order))


@njit(cache=True, nogil=True)
def _grow(start: Array, item: Array, n_items: int, min_support: int, max_size: int, limit: int) -> Array:
    """The itemsets, the empty one first. None at all if they are over the limit."""
    nodes, found = np.zeros((len(item) + 1, 4), np.int32), np.zeros((1024, 4), np.int32)
    head, count = np.zeros(n_items, np.int32), np.zeros(n_items, np.int64)
    slots, met = np.zeros(4 * len(item) + 4, np.int32), np.arange(n_items)
    # The paths that a tree is made from: first the baskets, later the prefix paths of one item.
    path_item, path_start = item.copy(), start.copy()
    path_count, n_paths, n_met = np.ones(len(start), np.int32), len(start) - 1, n_items
    for x in item:
        count[x] += 1

    # A task adds an item to a range of itemsets, which differ only in their perfect extensions.
    tasks, n_tasks = np.empty((n_items + 1, 6), np.int64), 0
    n_nodes, first, n_found, support = 1, 0, 1, n_paths + 1
    while True:
        n_kept = 0
        for x in met[:n_met]:
            if count[x] == support:
                found, n_found = _extend(found, first, n_found, n_found, x, support, max_size)
                if n_found > limit + 1:
                    return found[:0]
            if min_support <= count[x] < support:
                met[n_kept], head[x] = x, 0
                n_kept += 1
            else:
                count[x] = 0
        if n_kept > 1 and found[first, _SIZE] + 1 < max_size:
            paths = len(path_start) - 1 - n_paths
            nodes = with_room(nodes, n_nodes + len(path_item) - path_start[paths])
            n_nodes = _insert(path_start[paths:], path_item, path_count[paths:], count, nodes, n_nodes, head, slots)
        tasks = with_room(tasks, n_tasks + n_kept)
        for x in met[:n_kept]:
            task = tasks[n_tasks]
            task[0], task[1], task[2], task[3], task[4], task[5] = x, count[x], head[x], n_nodes, first, n_found
            count[x] = 0
            n_tasks += 1

        if not n_tasks:
            return found[:n_found]
        n_tasks -= 1
        task = tasks[n_tasks]
        support, node, n_nodes, first = task[1], task[2], task[3], n_found
        found, n_found = _extend(found, task[4], task[5], n_found, task[0], support, max_size)
        if n_found > limit + 1:
            return found[:0]
        n_paths, n_met, free = 0, 0, len(path_item)
        # A tree has no more paths or items than the baskets had. Filled from the end, a path runs from the root.
        end = len(path_start) - 1
        path_start[end] = free
        while node:
            weight, above = nodes[node, _COUNT], nodes[node, _PARENT]
            while above:
                x = nodes[above, _ITEM]
                if count[x] == 0:
                    met[n_met] = x
                    n_met += 1
                count[x] += weight
                free -= 1
                path_item[free], above = x, nodes[above, _PARENT]
            n_paths += 1
            path_start[end - n_paths], path_count[end - n_paths] = free, weight
            node = nodes[node, _NEXT]


@njit(cache=True, nogil=True)
def _extend(found: Array, first: int, end: int, n_found: int, x: int, support: int, max_size: int) -> tuple[Array, int]:
    """Adds each of the itemsets `first` to `end` again, with `x`."""
    found = with_room(found, n_found + end - first)
    for parent in range(first, end):
        if found[parent, _SIZE] < max_size:
            found[n_found, _ITEM], found[n_found, _PARENT], found[n_found, _COUNT] = x, parent, support
            found[n_found, _SIZE] = found[parent, _SIZE] + 1
            n_found += 1
    return found, n_found


@njit(cache=True, nogil=True)
def _insert(
    start: Array, item: Array, weight: Array, count: Array, nodes: Array, n_nodes: int, head: Array, slots: Array
) -> int:
    """Makes a tree of the paths, less the items with no count. A hash table finds a node's child."""
    entries = 0
    for entry in range(start[0], start[-1]):
        entries += count[item[entry]] > 0
    bits = 1
    while 1 << bits < 2 * entries:
        bits += 1
    mask = (1 << bits) - 1
    for slot in range(mask + 1):
        slots[slot] = 0
    for path in range(len(start) - 1):
        parent = 0
        for entry in range(start[path], start[path + 1]):
            x = item[entry]
            if count[x] == 0:
                continue
            node = head[x]
            if node == 0 or nodes[node, _PARENT] != parent:
                slot = ((parent << 20) + x) * SCRAMBLER >> (64 - bits) & mask
                node = slots[slot]
                while node and (nodes[node, _PARENT] != parent or nodes[node, _ITEM] != x):
                    slot = (slot + 1) & mask
                    node = slots[slot]
                if not node:
                    node = n_nodes
                    n_nodes += 1
                    nodes[node, _ITEM], nodes[node, _PARENT] = x, parent
                    nodes[node, _COUNT], nodes[node, _NEXT] = 0, head[x]
                    slots[slot] = head[x] = node
            nodes[node, _COUNT] += weight[path]
            parent = node
    return n_nodes


@njit(cache=True, nogil=True)
def _spelled_out(found: Array, item_of_rank: Array) -> tuple[Array, Array, Array]:
    """`Itemsets`' arrays. A parent is found before its children, so each is its parent's copy with one insertion."""
    order = np.arange(1, len(found)).astype(np.int32)
    order = _counting_sort(_counting_sort(order, found[:, _SIZE].copy()), found[:, _COUNT].max() - found[:, _COUNT])
    start, support = np.zeros(len(found), np.int64), np.empty(len(order), np.int64)
    start_of = np.zeros(len(found), np.int64)
    for place, s in enumerate(order):
        start_of[s], start[place + 1], support[place] = start[place], start[place] + found[s, _SIZE], found[s, _COUNT]
    item = np.empty(start[-1], np.int32)
    for s in range(1, len(found)):
        source, target, carried = start_of[found[s, _PARENT]], start_of[s], item_of_rank[found[s, _ITEM]]
        for j in range(found[s, _SIZE] - 1):
            other = item[source + j]
            item[target + j], carried = min(other, carried), max(other, carried)
        item[target + found[s, _SIZE] - 1] = carried
    return start, item, support


@njit(cache=True, nogil=True)
def _counting_sort(rows: Array, key: Array) -> Array:
    free = np.zeros(key.max() + 2, np.int64)
    for row in rows:
        free[key[row] + 1] += 1
    for value in range(1, len(free)):
        free[value] += free[value - 1]
    ordered = np.empty_like(rows)
    for row in rows:
        ordered[free[key[row]]] = row
        free[key[row]] += 1
    return ordered
