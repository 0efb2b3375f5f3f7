"""The rules with one item on each side, for "often chosen together"."""

import numpy as np
from numba import njit
from scipy import sparse

from pocketrec_server.learning.dataset import MIN_CONTRIBUTORS, Array
from pocketrec_server.learning.patterns.baskets import Baskets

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
    rows = _partners(baskets.start, baskets.item, baskets.user, basket[by_item], support, n)
    return sparse.csr_array(rows, shape=(baskets.n_items, baskets.n_items))


def _thinned(baskets: Baskets) -> Baskets:
    sizes = np.diff(baskets.start)
    kept = np.ones(len(baskets.item), bool)
    random = np.random.default_rng(0)
    for basket in np.flatnonzero(sizes > MAX_BASKET_ITEMS):
        kept[baskets.start[basket] + random.permutation(sizes[basket])[MAX_BASKET_ITEMS:]] = False
    return baskets.keep(kept)


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _partners(
    start: Array, item: Array, user: Array, holders: Array, support: Array, n: int
) -> tuple[Array, Array, Array]:
    """`holders` lists the baskets of item 0, then of item 1 and so on, with each person's side by side."""
    n_items = len(support)
    confidence, partner = np.empty(n_items * n, np.float32), np.empty(n_items * n, np.int32)
    row_start = np.zeros(n_items + 1, np.int32)
    together, people = np.zeros(n_items, np.int64), np.zeros(n_items, np.int64)
    last_user, met = np.zeros(n_items, np.int64), np.empty(n_items, np.int64)
    first = 0
    for x in range(n_items):
        n_met = 0
        for basket in holders[first : first + support[x]]:
            for y in item[start[basket] : start[basket + 1]]:
                if together[y] == 0:
                    met[n_met], people[y] = y, 1
                    n_met += 1
                else:
                    people[y] += last_user[y] != user[basket]
                together[y] += 1
                last_user[y] = user[basket]
        first += support[x]
        # One key sorts by count and then by item.
        keys = [
            -together[y] * n_items + y
            for y in met[:n_met]
            if y != x and people[y] >= MIN_CONTRIBUTORS and together[y] * len(user) > support[x] * support[y]
        ]
        row_start[x + 1] = row_start[x]
        for y in np.sort(np.sort(np.array(keys))[:n] % n_items):
            partner[row_start[x + 1]], confidence[row_start[x + 1]] = y, together[y] / support[x]
            row_start[x + 1] += 1
        for y in met[:n_met]:
            together[y] = 0
    return confidence[: row_start[-1]].copy(), partner[: row_start[-1]].copy(), row_start
