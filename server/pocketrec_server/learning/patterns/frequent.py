"""Frequent itemsets by FP-growth (Han, Pei and Yin, 2000).

An item that is in every basket of a conditional tree, a perfect extension, stays out of the tree and doubles the
itemsets found below it. That covers the single-path case, and makes an answer that is too large show at once.
"""

from typing import Any

import numpy as np
from numba import njit

from pocketrec_server.learning.dataset import Array, pair_keys
from pocketrec_server.learning.patterns.baskets import Baskets
from pocketrec_server.learning.patterns.itemsets import MAX_PATTERNS, Itemsets, MiningError, with_room
from pocketrec_server.learning.patterns.prefix_tree import drop_uncounted, insert, prefix_paths

# Columns of an itemset that was found. It is an earlier one, its parent, with one item more.
_ITEM, _PARENT, _COUNT, _SIZE = range(4)
#: With so few items left, counting all of their subsets at once is quicker than growing trees.
_FEW_ITEMS = 10


def frequent_itemsets(baskets: Baskets, min_support: int, max_size: int | None = None) -> Itemsets:
    """Every itemset that is in `min_support` baskets or more. Of equal support, the smaller comes first."""
    if min_support < 1 or (max_size is not None and max_size < 1):
        raise MiningError("the minimum support and the largest size must be 1 or more")
    support = np.bincount(baskets.item, minlength=baskets.n_items)
    order = np.argsort(-support, kind="stable")[: np.count_nonzero(support >= min_support)].astype(np.int32)
    start, item = _ranked(baskets, order)
    most = min(max_size or len(order), len(order))
    found = _grow(start, item, np.ones_like(start), len(order), min(min_support, len(baskets) + 1), most, MAX_PATTERNS)
    if not len(found):
        raise MiningError(
            f"more than {MAX_PATTERNS:,} itemsets are in {min_support:,} or more of the {len(baskets):,} baskets: "
            "raise the minimum support, or limit the size of an itemset"
        )
    return _in_order(found, order)


def _ranked(baskets: Baskets, order: Array) -> tuple[Array, Array]:
    """The baskets with item `order[r]` renamed `r`, in ascending order. Other items come last, under one name."""
    rank = np.full(baskets.n_items, len(order))
    rank[order] = np.arange(len(order))
    keys = pair_keys(baskets.basket_of_entry(), rank.take(baskets.item))
    keys.sort()
    return baskets.start.astype(np.uint32), keys.astype(np.uint32)


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _grow(start: Array, item: Array, weight: Array, n_items: int, min_support: int, max_size: int, limit: int) -> Array:
    """The itemsets, the empty one first. None at all if they are over the limit.

    `start` and `item` hold the paths that the next tree is made of: first the baskets, then the prefix paths of one
    item after another, at the arrays' ends. Indices are unsigned, which spares a test for negative ones.
    """
    nodes, listed = np.zeros((len(item) + 1, 3), np.uint32), np.zeros((len(item) + 1, 1), np.uint32)
    found: Array = np.zeros((1024, 4), np.int32)
    count, met = np.zeros(n_items + 1, np.uint32), np.zeros(n_items + 1, np.uint32)
    begin, end = np.zeros(n_items + 1, np.uint32), np.zeros(n_items + 1, np.uint32)
    slots, subsets = np.empty(4 * len(item) + 4, np.uint32), np.empty((3, 1 << _FEW_ITEMS), np.int32)
    for x in item:
        count[x] += 1
    count[n_items] = 0
    for rank in range(n_items):
        met[rank] = rank

    # A task adds an item to a range of itemsets, which differ only in their perfect extensions.
    tasks, n_tasks = np.empty((n_items + 1, 7), np.int64), 0
    # Numba would compile what it calls once more for a literal.
    zero: Any = np.int64(0)
    n_nodes, first, n_found, support, path, n_met = zero + 1, zero, zero + 1, len(start), zero, n_items
    while True:
        n_kept = 0
        for j in range(n_met):
            x = met[j]
            if count[x] == support:
                found = with_room(found, 2 * n_found - first)
                n_found = _extend(found, first, n_found, n_found, x, support, max_size)
                if n_found > limit + 1:
                    return found[:0]
            if min_support <= count[x] < support:
                met[n_kept], begin[x], end[x] = x, 0, 0
                n_kept += 1
            else:
                count[x] = 0
        if n_kept > 1 and found[first, _SIZE] + 1 < max_size:
            paths = start[path:], item, weight[path:]
            if n_kept <= _FEW_ITEMS:
                _count_subsets(*paths, met[:n_kept], count, subsets[0])
                found, n_found = _add_subsets(
                    found, first, n_found, met[:n_kept], subsets, min_support, max_size, limit
                )
                n_kept = 0
            else:
                room = n_nodes + drop_uncounted(start[path:], item, count, end)
                nodes, listed = with_room(nodes, room), with_room(listed, room)
                n_nodes = insert(*paths, met[:n_kept], count, nodes, n_nodes, listed, begin, end, slots)
        tasks = with_room(tasks, n_tasks + n_kept)
        for j in range(n_kept):
            x = met[j]
            for column, value in enumerate((np.int64(x), np.int64(count[x]), np.int64(begin[x]), np.int64(end[x]))):
                tasks[n_tasks, column] = value
            tasks[n_tasks, 4], tasks[n_tasks, 5], tasks[n_tasks, 6] = n_nodes, first, n_found
            count[x] = 0
            n_tasks += 1

        if not n_tasks or n_found > limit + 1:
            return found[: n_found * (n_found <= limit + 1)]
        n_tasks -= 1
        task = tasks[n_tasks]
        support, n_nodes, first = task[1], task[4], n_found
        found = with_room(found, n_found + task[6] - task[5])
        n_found = _extend(found, task[5], task[6], n_found, task[0], support, max_size)
        path = len(start) - 1 - (task[3] - task[2])
        n_met = prefix_paths(nodes, listed[task[2] : task[3]], start[path:], item, weight[path:], count, met)


@njit(cache=True, nogil=True, inline="always")  # type: ignore[untyped-decorator]
def _extend(found: Array, first: int, end: int, n_found: int, x: int, support: int, max_size: int) -> int:
    """Adds each of the itemsets `first` to `end` again, with `x`."""
    for parent in range(first, end):
        if found[parent, _SIZE] < max_size:
            found[n_found, _ITEM], found[n_found, _PARENT], found[n_found, _COUNT] = x, parent, support
            found[n_found, _SIZE] = found[parent, _SIZE] + 1
            n_found += 1
    return n_found


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _count_subsets(start: Array, item: Array, weight: Array, few: Array, count: Array, support: Array) -> None:
    """The support of every subset of `few`, at the index whose bits say which it has. Clears `count`."""
    for bit, x in enumerate(few):
        count[x] = 1 << bit
    for bits in range(1 << len(few)):
        support[bits] = 0
    for path in range(len(start) - 1):
        bits = 0
        for entry in range(start[path], start[path + 1]):
            bits |= count[item[entry]]
        support[bits] += weight[path]
    for bit, x in enumerate(few):
        count[x] = 0
        for block in range(0, 1 << len(few), 2 << bit):
            for without in range(block, block + (1 << bit)):
                support[np.uint64(without)] += support[np.uint64(without + (1 << bit))]


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _add_subsets(
    found: Array, first: int, n_found: int, few: Array, subsets: Array, min_support: int, max_size: int, limit: int
) -> tuple[Array, int]:
    """Adds each frequent subset of `few` to the latest itemsets, from `first` on. Stops early over the limit."""
    support, begin, end = subsets[0], subsets[1], subsets[2]
    begin[0], end[0] = first, n_found
    found = with_room(found, min(n_found + ((n_found - first) << len(few)), 2 * limit + 2))
    for bit, x in enumerate(few):
        for without in range(1 << bit):
            bits = without + (1 << bit)
            if support[bits] >= min_support and n_found <= limit + 1:
                begin[bits] = n_found
                end[bits] = n_found = _extend(found, begin[without], end[without], n_found, x, support[bits], max_size)
    return found, n_found


def _in_order(found: Array, item_of_rank: Array) -> Itemsets:
    size, count = found[:, _SIZE].copy(), found[:, _COUNT].copy()
    order = np.arange(1, len(found), dtype=np.int32)
    for key in size, count.max() - count:
        free = np.append(0, np.cumsum(np.bincount(key[1:])))
        order, unsorted = np.empty_like(order), order
        _counting_sort(unsorted, key, free, order)
    start, start_of = np.zeros(len(found), np.int64), np.zeros(len(found), np.int64)
    np.cumsum(size.take(order), out=start[1:])
    start_of[order] = start[:-1]
    item = np.empty(start[-1], np.int32)
    _spell_out(found, item_of_rank, start_of, item)
    return Itemsets(start, item, count.take(order).astype(np.int64))


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _spell_out(found: Array, item_of_rank: Array, start_of: Array, item: Array) -> None:
    """A parent is found before its children, so each is its parent's copy with one insertion."""
    for s in range(1, len(found)):
        source, target, carried = start_of[found[s, _PARENT]], start_of[s], item_of_rank[found[s, _ITEM]]
        for j in range(found[s, _SIZE] - 1):
            other = item[np.uint64(source + j)]
            item[np.uint64(target + j)], carried = min(other, carried), max(other, carried)
        item[target + found[s, _SIZE] - 1] = carried


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _counting_sort(rows: Array, key: Array, free: Array, ordered: Array) -> None:
    """`free` has the first place of each key."""
    for row in rows:
        ordered[free[key[row]]] = row
        free[key[row]] += 1
