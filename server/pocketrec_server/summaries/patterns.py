"""The strongest patterns among the latest baskets. The `mine` command gives all of them, with any settings."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from pocketrec_server.importing.datasets import dataset_in
from pocketrec_server.learning.dataset import MIN_CONTRIBUTORS
from pocketrec_server.learning.patterns.baskets import priced_baskets
from pocketrec_server.learning.patterns.frequent import frequent_itemsets
from pocketrec_server.learning.patterns.rules import association_rules
from pocketrec_server.learning.patterns.utility import top_utility_itemsets
from pocketrec_server.store.database import Connection
from pocketrec_server.summaries.shapes import Patterns

SHOWN = 15
MAX_BASKETS = 200_000
MAX_SIZE = 3
#: A basket is what one person chose with no longer pause, so that a day out is one basket.
GAP_S = 8 * 3600
#: Every itemset of so many items can be held, however dense the baskets are.
_MAX_FREQUENT_ITEMS = 200


def summarise(connection: Connection) -> Patterns | None:
    data = dataset_in(connection)
    baskets, ids = priced_baskets(data, GAP_S)
    if not len(baskets):
        return None
    baskets = baskets.between(max(len(baskets) - MAX_BASKETS, 0), len(baskets))
    title_of = {item.id: item.title or item.id for item in data.items}

    def titles(items: Iterable[int]) -> list[str]:
        return [title_of[ids[item]] for item in items]

    support = np.bincount(baskets.item, minlength=baskets.n_items)
    common = np.argsort(-support, kind="stable")[:_MAX_FREQUENT_ITEMS]
    baskets = baskets.keep(np.isin(baskets.item, common))
    min_support = max(MIN_CONTRIBUTORS, len(baskets) // 500)
    sets = frequent_itemsets(baskets, min_support, MAX_SIZE)
    rules = association_rules(sets, len(baskets), 0.1) if len(sets) else None

    def of_set(index: int) -> list[str]:
        return titles(sets.item[sets.start[index] : sets.start[index + 1]])

    strongest = [] if rules is None else zip(*(column[:SHOWN].tolist() for column in vars(rules).values()), strict=True)
    return Patterns(
        baskets=len(baskets),
        min_support=min_support,
        frequent=list(islice(((titles(items), count) for items, count in sets if len(items) > 1), SHOWN)),
        rules=[(of_set(first), of_set(then), count, sure, lift) for first, then, count, sure, lift in strongest],
        valuable=[(titles(items), value) for items, value in top_utility_itemsets(baskets, SHOWN, MAX_SIZE)],
    )
