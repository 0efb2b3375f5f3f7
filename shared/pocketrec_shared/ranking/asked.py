"""The ratings that the `predict` graph is asked for, as its arrays. Each has a row for every rating."""

from collections.abc import Iterable
from itertools import zip_longest

import numpy as np

from pocketrec_shared.context import context_token
from pocketrec_shared.ranking.history import NO_TIME
from pocketrec_shared.ranking.query import Moment
from pocketrec_shared.release.catalogue import Catalogue
from pocketrec_shared.runtime import Array

#: The graph compares each row with every rating of the person's, so it is given no more at once.
_ROWS_PER_RUN = 256
#: Their types and ranks. A token of 0 stands for none.
EXAMPLE: dict[str, Array] = {
    "asked_item": np.zeros(1, np.int64),
    "asked_time_s": np.zeros(1, np.int64),
    "asked_token": np.zeros((1, 1), np.int64),
}


def asked_items(items: Iterable[str], catalogue: Catalogue) -> dict[str, Array]:
    indices = map(catalogue.index, items)
    return {"asked_item": np.array([-1 if index is None else index for index in indices], np.int64)}


def asked_moments(moments: Iterable[Moment]) -> dict[str, Array]:
    times_s, tokens = [], []
    for moment in moments:
        times_s.append(NO_TIME if moment.time_s is None else moment.time_s)
        tokens.append((0, *(context_token(*pair) for pair in moment.full_context.items())))
    filled = np.array(list(zip_longest(*tokens, fillvalue=0)), np.int64)
    return {"asked_time_s": np.array(times_s, np.int64), "asked_token": filled.T.copy()}


def runs(asked: dict[str, Array]) -> list[dict[str, Array]]:
    firsts = range(0, len(asked["asked_item"]), _ROWS_PER_RUN)
    return [{name: rows[first : first + _ROWS_PER_RUN] for name, rows in asked.items()} for first in firsts]
