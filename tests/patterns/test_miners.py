"""Every miner against brute force."""

from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pocketrec_server.learning.patterns import rules, utility
from pocketrec_server.learning.patterns.baskets import Baskets
from pocketrec_server.learning.patterns.frequent import frequent_itemsets
from pocketrec_server.learning.patterns.itemsets import MiningError
from pocketrec_server.learning.patterns.pairs import MAX_BASKET_ITEMS, top_partners
from pocketrec_server.learning.patterns.rules import association_rules
from pocketrec_server.learning.patterns.utility import top_utility_itemsets, windows

N_ITEMS = 8
tables = st.lists(st.dictionaries(st.integers(0, N_ITEMS - 1), st.integers(0, 4)), max_size=14)
sizes = st.none() | st.integers(1, 4)


def baskets_from(table, users=None, n_items=N_ITEMS):
    entries = np.array([(b, *entry) for b, basket in enumerate(table) for entry in basket.items()]).reshape(-1, 3)
    users = np.arange(len(table)) if users is None else users
    return Baskets.of_entries(*entries.T[:2].astype(int), entries[:, 2], np.array(users, np.int32), n_items)


def totals(table, value, max_size=None):
    summed = Counter()
    for basket in table:
        for size in range(1, (max_size or len(basket)) + 1):
            for items in combinations(sorted(basket), size):
                summed[items] += value(basket, items)
    return summed


def supports(table, max_size=None):
    return totals(table, lambda basket, items: 1, max_size)


def best_by_brute_force(table, k, max_size=None):
    found = totals(table, lambda basket, items: sum(basket[x] for x in items), max_size)
    return sorted(found.items(), key=lambda entry: (-entry[1], len(entry[0]), entry[0]))[:k]


def dense_table(seed):
    random = np.random.default_rng(seed)
    shares = random.random(12)
    return [{x: int(random.integers(9)) for x in range(12) if random.random() < shares[x]} for _ in range(60)]


@given(tables, st.integers(1, 5), sizes)
def test_frequent_itemsets_equal_brute_force(table, min_support, max_size):
    found = list(frequent_itemsets(baskets_from(table), min_support, max_size))
    assert sorted(found) == sorted(entry for entry in supports(table, max_size).items() if entry[1] >= min_support)
    assert found == sorted(found, key=lambda entry: (-entry[1], len(entry[0])))


@given(tables, st.integers(1, 40), sizes)
def test_top_utility_equals_brute_force_ties_included(table, k, max_size):
    assert list(top_utility_itemsets(baskets_from(table), k, max_size)) == best_by_brute_force(table, k, max_size)


@pytest.mark.parametrize("seed", range(8))
def test_both_equal_brute_force_on_dense_baskets(seed):
    table = dense_table(seed)
    baskets = baskets_from(table, n_items=12)
    assert dict(frequent_itemsets(baskets, 3)) == {items: n for items, n in supports(table).items() if n >= 3}
    assert list(top_utility_itemsets(baskets, 25)) == best_by_brute_force(table, 25)


@pytest.mark.parametrize("seed", range(12))
def test_frequent_itemsets_equal_brute_force_where_trees_are_grown(seed):
    """Too many items to count their subsets at once, some common and most rare."""
    random = np.random.default_rng(seed)
    shares = np.where(np.arange(40) < seed, 0.75, random.random(40) / 6)
    table = [dict.fromkeys(np.flatnonzero(random.random(40) < shares).tolist(), 1) for _ in range(50)]
    table += [dict.fromkeys(range(14), 1), dict.fromkeys(range(1, 14), 1)]
    min_support, max_size = 1 + seed % 3, (None, 3, 5, 2)[seed % 4]
    found = list(frequent_itemsets(baskets_from(table, n_items=40), min_support, max_size))
    assert sorted(found) == sorted(entry for entry in supports(table, max_size).items() if entry[1] >= min_support)


@given(tables, st.integers(1, 4), st.integers(1, 3))
def test_each_window_equals_its_batches_mined_alone(table, batch_size, n_batches):
    batches = [table[first : first + batch_size] for first in range(0, len(table), batch_size)]
    expected = [
        best_by_brute_force([b for batch in batches[: end + 1][-n_batches:] for b in batch], 5)
        for end in range(len(batches))
    ]
    assert [list(top_utility_itemsets(w, 5)) for w in windows(baskets_from(table), batch_size, n_batches)] == expected


@given(tables, st.integers(1, 3), st.sampled_from([0, 0.5, 0.7, 1]))
def test_rules_equal_brute_force(table, min_support, min_confidence):
    support = supports(table)
    expected = {}
    for whole, n in support.items():
        for left in (left for size in range(1, len(whole)) for left in combinations(whole, size)):
            right = tuple(x for x in whole if x not in left)
            if n >= min_support and n / support[left] >= min_confidence:
                expected[left, right] = n, n / support[left], n / support[left] * len(table) / support[right]
    frequent = frequent_itemsets(baskets_from(table), min_support)
    sets = [items for items, _ in frequent]
    found = association_rules(frequent, len(table), min_confidence)
    rows = zip(found.antecedent, found.consequent, found.support, found.confidence, found.lift, strict=True)
    assert {(sets[left], sets[right]): tuple(rest) for left, right, *rest in rows} == expected
    assert len(found) == len(expected)
    assert (np.diff(found.confidence) <= 0).all()


@given(st.integers(0, 1000), st.integers(1, 4))
def test_partners_equal_brute_force(seed, n):
    table, users = dense_table(seed)[:20], np.random.default_rng(seed).integers(6, size=20)
    support = supports(table, 2)
    expected = np.zeros((12, 12), np.float32)
    for x in range(12):
        counts = {
            y: together
            for y in range(12)
            if (together := support[min(x, y), max(x, y)]) * len(table) > support[x,] * support[y,]
            and len({user for user, basket in zip(users, table, strict=True) if x in basket and y in basket}) >= 3
        }
        for y in sorted(counts, key=lambda y: (-counts[y], y))[:n]:
            expected[x, y] = counts[y] / support[x,]
    np.testing.assert_array_equal(top_partners(baskets_from(table, users, 12), n).toarray(), expected)


def test_huge_baskets_are_thinned_before_pairing():
    huge = dict.fromkeys(range(MAX_BASKET_ITEMS * 2), 1)
    partners = top_partners(baskets_from([huge] * 6 + [{}] * 50, n_items=len(huge)), len(huge))
    assert 0 < partners.nnz < len(huge) ** 2 / 2


def test_prices_with_cents_tie_exactly():
    found = top_utility_itemsets(baskets_from([{0: 0.1, 1: 0.2}, {2: 0.3}]), 2)
    assert list(found) == [((2,), 0.3), ((0, 1), 0.3)]


def test_one_long_basket_of_equal_or_free_items_is_no_trouble():
    equal = top_utility_itemsets(baskets_from([dict.fromkeys(range(300), 1)], n_items=300), 10)
    assert equal.value.tolist() == [300] + [299] * 9
    free = top_utility_itemsets(baskets_from([dict.fromkeys(range(60), 0) | {60: 5}], n_items=61), 3)
    assert list(free) == [((60,), 5), ((0, 60), 5), ((1, 60), 5)]


def test_billions_of_itemsets_are_refused_unless_their_size_is_limited():
    baskets = baskets_from([dict.fromkeys(range(50), 1)] * 2, n_items=50)
    with pytest.raises(MiningError, match="raise the minimum support"):
        frequent_itemsets(baskets, 2)
    assert len(frequent_itemsets(baskets, 2, max_size=2)) == 50 + 50 * 49 // 2


def test_too_many_rules_and_an_endless_search_are_refused(monkeypatch):
    baskets = baskets_from(dense_table(0), n_items=12)
    monkeypatch.setattr(rules, "MAX_PATTERNS", 100)
    with pytest.raises(MiningError, match="more than 100 rules"):
        association_rules(frequent_itemsets(baskets, 2), len(baskets), 0.1)
    monkeypatch.setattr(utility, "MAX_STEPS", 100)
    monkeypatch.setattr(utility, "_STEPS_PER_ENTRY", 0)
    with pytest.raises(MiningError, match="limit the size"):
        top_utility_itemsets(baskets, 50)


@pytest.mark.parametrize("amount", [-1, np.nan, np.inf])
def test_a_utility_must_be_an_amount(amount):
    with pytest.raises(MiningError, match="0 or more"):
        top_utility_itemsets(baskets_from([{0: amount}]), 1)
