"""The rules with one item on each side, for "often chosen together"."""

import numpy as np
from numba import njit
from scipy import sparse

from pocketrec_server.learning.dataset import MIN_CONTRIBUTORS, Array
from pocketrec_server.learning.patterns.baskets import Baskets
from pocketrec_server.learning.sparse import matrix

#: A larger basket is thinned to this at random, so that the work grows with the events and not with their square.
MAX_BASKET_ITEMS = 100


def top_partners(baskets: Baskets, n: int = 20) -> sparse.csr_array:
    """[items, items], float32: in row `x`, the confidence of `x -> y` for the `n` most confident `y`.

    A pair needs a lift above 1, and `MIN_CONTRIBUTORS` different people who had both in one basket.
    """
    baskets = _thinned(baskets)
    basket = baskets.basket_of_entry()
    by_item = np.lexsort((baskets.user[basket], baskets.item))
    support = np.bincount(baskets.item, minlength=baskets.n_items)
    # A row's best keys come first, and zeros last. A key sorts by count, and then by the lower item.
    keys, scratch = np.zeros((baskets.n_items, n), np.int64), np.zeros((4, baskets.n_items + 1), np.int64)
    _partners(baskets.start, baskets.item, baskets.user, basket[by_item], support, keys, scratch)
    item, place = keys.nonzero()
    together, from_last = np.divmod(keys[item, place], max(baskets.n_items, 1))
    return matrix(item, baskets.n_items - 1 - from_last, together / support[item], (baskets.n_items, baskets.n_items))


def _thinned(baskets: Baskets) -> Baskets:
    sizes = np.diff(baskets.start)
    kept = np.ones(len(baskets.item), bool)
    random = np.random.default_rng(0)
    for basket in np.flatnonzero(sizes > MAX_BASKET_ITEMS):
        kept[baskets.start[basket] + random.permutation(sizes[basket])[MAX_BASKET_ITEMS:]] = False
    return baskets.keep(kept)


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _partners(
    start: Array, item: Array, user: Array, holders: Array, support: Array, keys: Array, scratch: Array
) -> None:
    """`holders` lists the baskets of item 0, then of item 1 and so on, with each person's side by side."""
    together, people, last_user, met = scratch[0], scratch[1], scratch[2], scratch[3]
    n_items, first = len(support), 0
    for x in range(n_items):
        n_met = 0
        for holder in range(first, first + support[x]):
            basket = holders[holder]
            who = user[basket]
            for entry in range(np.uint64(start[basket]), np.uint64(start[basket + 1])):
                met[np.uint64(n_met)] = y = np.uint32(item[entry])
                new = together[y] == 0
                n_met += new
                people[y] += new | (last_user[y] != who)
                together[y] += 1
                last_user[y] = who
        first += support[x]
        for place in range(n_met):
            other = met[place]
            lifted = together[other] * len(user) > support[x] * support[other]
            if other != x and people[other] >= MIN_CONTRIBUTORS and lifted:
                key, at = together[other] * n_items + n_items - 1 - other, keys.shape[1]
                while at and key > keys[x, at - 1]:
                    at -= 1
                    if at + 1 < keys.shape[1]:
                        keys[x, at + 1] = keys[x, at]
                    keys[x, at] = key
            together[other] = people[other] = 0
