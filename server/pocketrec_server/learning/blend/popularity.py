"""What the crowd's choices say of each item alone, and of what follows it."""

import numpy as np
from scipy import sparse

from pocketrec_server.learning.crowd import Crowd
from pocketrec_server.learning.dataset import MIN_CONTRIBUTORS, MISSING, NO_TIME, Array
from pocketrec_server.learning.export.hours import DAY_S
from pocketrec_server.learning.sparse import matrix, scaled_rows, top_entries, with_values

SUCCESSORS = 24
#: Popularity ships in steps of this size, on a logarithmic scale.
STEP = 1 / 16


def popularity(crowd: Crowd) -> Array:
    """uint8 [items, 4]: people, their repeats, and people lately on two scales of time. 0 for under three people."""
    events, items = crowd.events, crowd.shape[1]
    common = crowd.people >= MIN_CONTRIBUTORS
    anonymous = crowd.people - crowd.named_people
    strength = (crowd.affinity.sum(axis=0) + anonymous) / np.maximum(crowd.people, 1)
    columns = [crowd.people, 4 * strength]
    timed = events.take(events.time_s != NO_TIME)
    for share in (0.25, 0.04):
        lately = np.zeros(items)
        if len(timed):
            # The scale is the time that the latest share of all events took, so it suits a week of data or a decade.
            since_s, until_s = np.quantile(timed.time_s, [1 - share, 0.999])
            weight = np.exp(np.minimum(timed.time_s - until_s, 0) / max(until_s - since_s, 1))
            named = timed.user != MISSING
            each = matrix(timed.user[named], timed.item[named], weight[named], crowd.shape)
            lately = each.tanh().sum(axis=0) + np.bincount(timed.item[~named], weight[~named], items)
        columns.append(2 * lately)
    levels: Array = np.round(np.log1p(np.column_stack(columns) * common[:, None]) / STEP)
    return levels.clip(0, 255).astype(np.uint8)


def end_s(crowd: Crowd) -> Array:
    """The start of the last day with events, a stray few in the future aside."""
    times_s = crowd.events.time_s[crowd.events.time_s != NO_TIME]
    return np.array(np.quantile(times_s, 0.999) // DAY_S * DAY_S if len(times_s) else NO_TIME, np.int64)


def successors(crowd: Crowd) -> sparse.csr_array:
    """[items, items]: of the people who went on from an item within a day, the share who chose the other next."""
    events = crowd.events.take((crowd.events.time_s != NO_TIME) & (crowd.events.user != MISSING))
    order = np.lexsort((events.time_s, events.user))
    user, item, gap_s = events.user[order], events.item[order], np.diff(events.time_s[order])
    step = (user[1:] == user[:-1]) & (item[1:] != item[:-1]) & (gap_s < DAY_S)
    items = crowd.shape[1]
    pairs, pair = np.unique(item[:-1][step].astype(np.int64) * items + item[1:][step], return_inverse=True)
    people = np.diff(matrix(pair, user[1:][step], 1, (len(pairs), crowd.shape[0])).indptr)
    moves = matrix(pairs // items, pairs % items, people, (items, items))
    common = with_values(moves, moves.data * (moves.data >= MIN_CONTRIBUTORS))
    return top_entries(scaled_rows(common, moves.sum(axis=1) + 5), SUCCESSORS)
