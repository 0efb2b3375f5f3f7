"""From scores to lists. Equal scores go in the order of the items' ids, so the order of a file's rows has no say."""

from collections.abc import Iterator

import numpy as np
from numba import njit

from pocketrec_server.learning.dataset import MISSING, Array, Dataset

#: How many scores are held at once.
BATCH_CELLS = 2**23


def id_places(data: Dataset) -> Array:
    """[items]: each item's place when they are sorted by id."""
    ids = [item.id for item in data.items]
    return np.argsort(sorted(range(len(ids)), key=ids.__getitem__)).astype(np.int32)


def batches(rows: int, width: int) -> Iterator[slice]:
    step = max(1, BATCH_CELLS // max(width, 1))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def best(scores: Array, allowed: Array, places: Array, k: int) -> Array:
    """[rows, k]: each row's allowed columns of highest score, padded with `MISSING`."""
    top = np.full((len(scores), k), MISSING, np.int32)
    for n, row in enumerate(scores):
        size, least, last_place = 0, -np.inf, len(places)
        for item, score in enumerate(row):
            if score < least or not allowed[n, item] or (score == least and places[item] > last_place):
                continue
            size = min(size + 1, k)
            at = size - 1
            while at and (score, places[top[n, at - 1]]) > (row[top[n, at - 1]], places[item]):
                top[n, at] = top[n, at - 1]
                at -= 1
            top[n, at] = item
            if size == k:
                least, last_place = row[top[n, -1]], places[top[n, -1]]
    return top


@njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def ranks(scores: Array, allowed: Array, places: Array, rows: Array, items: Array) -> Array:
    """For each pair of a row and an item, the item's rank from 1 among that row's allowed columns."""
    found = np.empty(len(rows), np.int64)
    for n in range(len(rows)):
        row, mask, ahead = scores[rows[n]], allowed[rows[n]], 0
        score, place = row[items[n]], places[items[n]]
        for item in range(len(row)):
            ahead += mask[item] & ((row[item] > score) | ((row[item] == score) & (places[item] < place)))
        found[n] = ahead + 1
    return found
