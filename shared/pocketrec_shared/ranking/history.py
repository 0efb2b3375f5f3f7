"""A person's history as the arrays that the graphs read."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pocketrec_shared.context import context_token
from pocketrec_shared.ranking.query import Feedback
from pocketrec_shared.release.catalogue import Catalogue

Array = NDArray[Any]
NO_TIME = -(2**62)
#: `occasions` counts the events in a row: the oldest are merged by item and action. A row is `fresh` until trained on.
COLUMNS = {
    "history_item": np.int32,
    "history_action": np.int8,
    "history_rating": np.float32,
    "history_count": np.float32,
    "history_occasions": np.float32,
    "history_time_s": np.int64,
    "history_offset_s": np.int32,
    "history_lat": np.float32,
    "history_lon": np.float32,
    "history_fresh": np.bool_,
}


@dataclass(frozen=True)
class History:
    """`COLUMNS`, oldest first, and `history_context`: a column of tokens for each of `context_names`."""

    arrays: Mapping[str, Array]
    context_names: Sequence[str]

    @classmethod
    def empty(cls) -> "History":
        arrays: dict[str, Array] = {name: np.empty(0, dtype) for name, dtype in COLUMNS.items()}
        return cls({**arrays, "history_context": np.empty((0, 0), np.int64)}, [])

    def __len__(self) -> int:
        return len(self.arrays["history_item"])

    def take(self, rows: Array | slice) -> "History":
        return History({name: self.arrays[name][rows] for name in (*COLUMNS, "history_context")}, self.context_names)

    def without(self, undone: Sequence[Feedback], catalogue: Catalogue) -> "History":
        if not undone:
            return self
        keep = np.ones(len(self), bool)
        for event in undone:
            same = (
                keep
                & (self.arrays["history_item"] == catalogue.index(event.item))
                & (self.arrays["history_action"] == event.action)
            )
            if same.any():
                # The server may have put a wrong clock right, so the times need not be equal.
                gap_s = np.abs(self.arrays["history_time_s"][same] - (event.moment.time_s or 0))
                keep[np.flatnonzero(same)[gap_s.argmin()]] = False
        return self.take(keep)

    def plus(self, feedback: Sequence[Feedback], catalogue: Catalogue) -> "History":
        rows, contexts = [], []
        for event in feedback:
            index, moment = catalogue.index(event.item), event.moment
            if index is not None:
                rating = math.nan if event.rating is None else event.rating
                time_s = NO_TIME if moment.time_s is None else moment.time_s
                at = moment.at or (math.nan, math.nan)
                rows.append((index, event.action, rating, 1, 1, time_s, moment.utc_offset_s, *at, True))
                contexts.append(moment.full_context)
        if not rows:
            return self
        names = list(dict.fromkeys([*self.context_names, *(name for context in contexts for name in context)]))
        tokens = np.zeros((len(self) + len(rows), len(names)), np.int64)
        tokens[: len(self), : len(self.context_names)] = self.arrays["history_context"]
        tokens[len(self) :] = [context_tokens(context, names) for context in contexts]
        arrays = {
            name: np.concatenate([self.arrays[name], np.array(column, dtype)])
            for (name, dtype), column in zip(COLUMNS.items(), zip(*rows, strict=True), strict=True)
        }
        return History({**arrays, "history_context": tokens}, names)


def context_tokens(context: Mapping[str, str], names: Sequence[str]) -> list[int]:
    return [context_token(name, context[name]) if name in context else 0 for name in names]
