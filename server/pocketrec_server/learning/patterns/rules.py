"""Association rules from frequent itemsets."""

from dataclasses import dataclass

import numpy as np

from pocketrec_server.learning.dataset import Array
from pocketrec_server.learning.patterns.itemsets import MAX_PATTERNS, Itemsets, MiningError

_ITEMSETS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Rules:
    """Baskets with the itemset `antecedent` tend to have `consequent` too. Both are indices into the itemsets.

    The most confident comes first, and of equals the one with more support.
    """

    antecedent: Array
    consequent: Array
    support: Array
    confidence: Array
    lift: Array

    def __len__(self) -> int:
        return len(self.support)


def association_rules(frequent: Itemsets, n_baskets: int, min_confidence: float) -> Rules:
    """Every split of a frequent itemset in two that has at least this confidence.

    Moving an item to the consequent never raises the confidence, so only rules that hold are grown further.
    """
    if not 0 <= min_confidence <= 1:
        raise MiningError("the minimum confidence must be from 0 to 1")
    names = _Names(frequent)
    rules = [np.empty((3, 0), np.int64)]
    n_rules = 0
    for first in range(0, len(frequent), _ITEMSETS_AT_ONCE):
        whole = antecedent = np.arange(first, min(first + _ITEMSETS_AT_ONCE, len(frequent)))
        movable = frequent.start[whole]
        while len(whole):
            # Each rule grows by each item after the last that moved, unless its antecedent would be left empty.
            has_spare = frequent.start[antecedent + 1] - frequent.start[antecedent] > 1
            choices = (frequent.start[whole + 1] - movable) * has_spare
            moved = np.arange(choices.sum()) + np.repeat(movable - np.cumsum(choices) + choices, choices)
            whole = np.repeat(whole, choices)
            antecedent = names.find(np.repeat(names.of_set[antecedent], choices) - names.of_item[frequent.item[moved]])
            holds = frequent.value[whole] / frequent.value[antecedent] >= min_confidence
            whole, antecedent, movable = whole[holds], antecedent[holds], moved[holds] + 1
            n_rules += len(whole)
            if n_rules > MAX_PATTERNS:
                raise MiningError(
                    f"there are more than {MAX_PATTERNS:,} rules: raise the minimum support or confidence, "
                    "or limit the size of an itemset"
                )
            rules.append(np.stack([whole, antecedent, names.find(names.of_set[whole] - names.of_set[antecedent])]))

    whole, antecedent, consequent = np.hstack(rules)
    support = frequent.value[whole]
    confidence = support / frequent.value[antecedent]
    lift = confidence * n_baskets / frequent.value[consequent]
    order = np.lexsort((whole, -confidence))
    return Rules(antecedent[order], consequent[order], support[order], confidence[order], lift[order])


class _Names:
    """An itemset's name is the wrapping sum of a random number for each item, so a subset's is a difference."""

    def __init__(self, sets: Itemsets) -> None:
        random = np.random.default_rng(0)
        while True:
            self.of_item = random.integers(2**64, size=sets.item.max(initial=0) + 1, dtype=np.uint64)
            self.of_set = np.add.reduceat(self.of_item[sets.item], sets.start[:-1])
            self._order = np.argsort(self.of_set)
            self._sorted = self.of_set[self._order]
            if np.diff(self._sorted).all():
                return

    def find(self, names: Array) -> Array:
        return np.asarray(self._order[np.searchsorted(self._sorted, names)])
