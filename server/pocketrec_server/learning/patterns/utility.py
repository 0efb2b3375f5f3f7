"""The k itemsets of the highest utility, over all baskets or a sliding window.

The search is depth-first over projected baskets, with equal ones merged and the local and subtree bounds of EFIM
(Zida et al., 2017). The threshold is the k-th best exact utility so far, and the most promising branch goes first.
"""

import heapq
from collections.abc import Iterator

import numpy as np
from numba import njit

from pocketrec_server.learning.dataset import Array
from pocketrec_server.learning.patterns.baskets import Baskets
from pocketrec_server.learning.patterns.itemsets import SCRAMBLER, Itemsets, MiningError, with_room

MAX_K = 1_000_000
#: The search gives up after looking at this many entries of baskets, and `_STEPS_PER_ENTRY` more for each there is.
MAX_STEPS = 1_000_000_000
_STEPS_PER_ENTRY = 200
#: Utilities are summed as whole millionths, so that equal ones tie whatever the order of the sum.
_UNITS = 10**6

# Columns of an entry of a projected basket. The next entry of the same item is 0 at the end.
_ITEM, _UTILITY, _BASKET, _NEXT = range(4)
# Columns of a projected basket. `_PREFIX` is the utility that the itemset so far has in it.
_START, _END, _PREFIX = range(3)
# Columns of an item's tally: the utility with it added, the two bounds, and its first entry.
_EXACT, _LOCAL, _SUBTREE, _HEAD = range(4)

#: Utility, then negated size and items: the worst of two is the less.
_Found = tuple[int, int, list[int]]


def top_utility_itemsets(baskets: Baskets, k: int, max_size: int | None = None) -> Itemsets:
    """The `k` best by the sum of their amounts where all are present. Ties go to fewer, then lower, items."""
    if not 1 <= k <= MAX_K or (max_size is not None and max_size < 1):
        raise MiningError(f"k must be from 1 to {MAX_K:,}, and the largest size 1 or more")
    if not ((baskets.amount >= 0).all() and baskets.amount.sum() < 2**62):
        raise MiningError(f"utilities must be 0 or more, and add up to less than {2**62:.1e}")
    units = _UNITS
    while baskets.amount.sum() * units >= 2**62:
        units //= 10
    present, item = np.unique(baskets.item, return_inverse=True)
    basket = baskets.basket_of_entry()
    order = np.argsort(np.bincount(item, np.bincount(basket, baskets.amount)[basket]), kind="stable")
    rank = np.argsort(order)[item]
    by_rank = np.argsort(basket * len(order) + rank)
    entries = baskets.start, rank[by_rank], np.round(baskets.amount[by_rank] * units).astype(np.int64)
    steps = MAX_STEPS + _STEPS_PER_ENTRY * len(item)
    finished, best = _search(*entries, present[order], k, min(max_size or len(order), len(order)), steps)
    if not finished:
        raise MiningError(
            f"too many itemsets come close to the best {k:,}, as happens when baskets are long and alike: "
            "limit the size of an itemset"
        )
    best.sort(reverse=True)
    return Itemsets(
        np.cumsum([0, *(-size for _, size, _ in best)]),
        -np.array([x for _, _, items in best for x in items], np.int32),
        np.array([value / units for value, _, _ in best]),
    )


def windows(baskets: Baskets, batch_size: int, n_batches: int) -> Iterator[Baskets]:
    """After each batch of `batch_size` baskets, the latest `n_batches` batches. The last batch may be short.

    Mine each afresh: a threshold can fall when a batch expires, so none may be carried over.
    """
    if batch_size < 1 or n_batches < 1:
        raise MiningError("a window needs 1 or more batches, of 1 or more baskets")
    for end in range(batch_size, len(baskets) + batch_size, batch_size):
        yield baskets.between(max(end - batch_size * n_batches, 0), min(end, len(baskets)))


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _search(
    start: Array, rank: Array, utility: Array, item_of_rank: Array, k: int, max_size: int, steps: int
) -> tuple[bool, list[_Found]]:
    entries, baskets = np.zeros((2 * len(rank) + 1, 4), np.int64), np.zeros((2 * len(start), 3), np.int64)
    for b in range(len(start) - 1):
        baskets[b, _START], baskets[b, _END] = start[b] + 1, start[b + 1] + 1
        for e in range(start[b], start[b + 1]):
            entries[e + 1, _ITEM], entries[e + 1, _UTILITY] = rank[e], utility[e]
    tally, met = np.zeros((len(item_of_rank), 4), np.int64), np.empty(len(item_of_rank), np.int64)
    slots, chosen = np.empty(4 * len(start), np.int64), np.empty(len(item_of_rank), np.int64)
    best = [(0, 0, [0]) for _ in range(0)]
    # A task is its bound, an item, the item's first entry, the size so far, and the baskets and entries in use.
    tasks = [(0, 0, 0, 0, 0, 0) for _ in range(0)]
    first = size = len(tasks)  # Numba would compile what it calls once more for a literal 0.
    n_baskets, n_entries = len(start) - 1, len(rank) + 1
    while steps > 0:
        n_met = _tally(baskets[first:n_baskets], entries, tally, met)
        for x in met[:n_met]:
            if _may_enter(best, k, tally[x, _EXACT], size + 1):
                chosen[size] = item_of_rank[x]
                _offer(best, k, tally[x, _EXACT], chosen[: size + 1])
                steps -= 20 * size
        if size + 1 < max_size:
            threshold = best[0][0] if len(best) == k else np.int64(0)
            _bound_subtrees(baskets, first, n_baskets, entries, tally, threshold)
            branches = [
                (tally[x, _SUBTREE], x, tally[x, _HEAD], size, n_baskets, n_entries)
                for x in met[:n_met]
                if tally[x, _HEAD] and _may_enter(best, k, tally[x, _SUBTREE], size + 2)
            ]
            heapq.heapify(branches)
            while branches:
                tasks.append(heapq.heappop(branches))
        for x in met[:n_met]:
            tally[x, _EXACT] = tally[x, _LOCAL] = tally[x, _SUBTREE] = tally[x, _HEAD] = 0

        while tasks and not _may_enter(best, k, tasks[-1][0], tasks[-1][3] + 2):
            tasks.pop()
        if not tasks:
            return True, best
        _, x, head, size, first, n_entries = tasks.pop()
        chosen[size] = item_of_rank[x]
        size += 1
        baskets, entries = with_room(baskets, first + len(start)), with_room(entries, n_entries + len(rank))
        n_baskets, n_entries, looked_at = _project(head, baskets, first, entries, n_entries, slots)
        steps -= looked_at + 100
    return False, best


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _may_enter(best: list[_Found], k: int, utility: int, size: int) -> bool:
    return len(best) < k or utility > best[0][0] or (utility == best[0][0] and size <= -best[0][1])


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _offer(best: list[_Found], k: int, utility: int, items: Array) -> None:
    negated = [-x for x in items]
    heapq.heapify(negated)
    found = utility, -len(items), [heapq.heappop(negated) for _ in items][::-1]
    if len(best) < k:
        heapq.heappush(best, found)
    else:
        heapq.heappushpop(best, found)


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _tally(baskets: Array, entries: Array, tally: Array, met: Array) -> int:
    """The exact utility and the local bound of each item that is left. Returns how many those are."""
    n_met = 0
    for b in range(len(baskets)):
        whole = prefix = baskets[b, _PREFIX]
        for e in range(baskets[b, _START], baskets[b, _END]):
            whole += entries[e, _UTILITY]
        for e in range(baskets[b, _START], baskets[b, _END]):
            x = entries[e, _ITEM]
            if not tally[x, _LOCAL]:
                # The bound is one too high, so that 0 can mean an item not yet met.
                met[n_met], tally[x, _LOCAL] = x, 1
                n_met += 1
            tally[x, _EXACT] += prefix + entries[e, _UTILITY]
            tally[x, _LOCAL] += whole
    return n_met


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _bound_subtrees(baskets: Array, first: int, end: int, entries: Array, tally: Array, threshold: int) -> None:
    """Drops the items that cannot reach the threshold. Links the entries of each other one that have any after them."""
    for b in range(first, end):
        kept, reach = baskets[b, _END], baskets[b, _PREFIX]
        for e in range(baskets[b, _END] - 1, baskets[b, _START] - 1, -1):
            x, utility = entries[e, _ITEM], entries[e, _UTILITY]
            if tally[x, _LOCAL] > threshold:
                kept -= 1
                reach += utility
                entries[kept, _ITEM], entries[kept, _UTILITY] = x, utility
                if kept + 1 < baskets[b, _END]:
                    entries[kept, _BASKET], entries[kept, _NEXT] = b, tally[x, _HEAD]
                    tally[x, _HEAD] = kept
                    tally[x, _SUBTREE] += reach


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _project(
    head: int, baskets: Array, first: int, entries: Array, n_entries: int, slots: Array
) -> tuple[int, int, int]:
    """Appends what follows each entry of one item as a new basket, or adds it to an equal one."""
    n_linked, entry = 0, head
    while entry:
        n_linked, entry = n_linked + 1, entries[entry, _NEXT]
    bits = 1
    while 1 << bits < 2 * n_linked:
        bits += 1
    mask = (1 << bits) - 1
    for slot in range(mask + 1):
        slots[slot] = -1
    n_baskets, looked_at, entry = first, 0, head
    while entry:
        source = entries[entry, _BASKET]
        length, key = baskets[source, _END] - entry - 1, 0
        for j in range(length):
            key = (key + entries[entry + 1 + j, _ITEM] + 1) * SCRAMBLER
        slot = key >> (64 - bits) & mask
        while slots[slot] >= 0 and not _same_items(entries, entry + 1, length, baskets[slots[slot]]):
            slot = (slot + 1) & mask
        if slots[slot] < 0:
            slots[slot] = n_baskets
            baskets[n_baskets, _START], baskets[n_baskets, _END] = n_entries, n_entries + length
            baskets[n_baskets, _PREFIX] = 0
            for j in range(length):
                entries[n_entries + j, _ITEM], entries[n_entries + j, _UTILITY] = entries[entry + 1 + j, _ITEM], 0
            n_baskets, n_entries = n_baskets + 1, n_entries + length
        target = slots[slot]
        baskets[target, _PREFIX] += baskets[source, _PREFIX] + entries[entry, _UTILITY]
        for j in range(length):
            entries[baskets[target, _START] + j, _UTILITY] += entries[entry + 1 + j, _UTILITY]
        looked_at, entry = looked_at + length, entries[entry, _NEXT]
    return n_baskets, n_entries, looked_at


@njit(cache=True, nogil=True, inline="always")  # type: ignore[untyped-decorator]
def _same_items(entries: Array, first: int, length: int, basket: Array) -> bool:
    j = 0
    if basket[_END] - basket[_START] != length:
        return False
    while j < length and entries[first + j, _ITEM] == entries[basket[_START] + j, _ITEM]:
        j += 1
    return j == length
