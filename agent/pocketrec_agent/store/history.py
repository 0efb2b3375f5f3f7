"""Reading the person's own feedback, so that with the profile each event counts exactly once."""

import json
from bisect import insort
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from operator import attrgetter

from pocketrec_agent.store.database import Database
from pocketrec_shared.actions import Action
from pocketrec_shared.ranking.query import Feedback, Moment

#: A profile's `included`: for each outbox id, the first and last sequence numbers of the ranges that it was made from.
Included = Mapping[str, Sequence[Sequence[int]]]
FEEDBACK_COLUMNS = "item, action, rating, time_s, moment"
READ_FEEDBACK = "item, action, rating, time_s, json(moment)"
_TIME = attrgetter("moment.time_s")


@dataclass(frozen=True)
class History:
    #: What the profile lacks.
    fresh: list[Feedback] = field(default_factory=list)
    #: What the profile holds, though it was taken back since.
    undone: list[Feedback] = field(default_factory=list)
    #: When the last of them was given.
    recorded_s: float = 0.0

    def since(self, earlier: "History") -> list[Feedback] | None:
        """What has been added at the end. None where anything else has changed."""
        same = self.undone == earlier.undone and self.fresh[: len(earlier.fresh)] == earlier.fresh
        return self.fresh[len(earlier.fresh) :] if same else None


class HistoryReader:
    """It reads each row once, so it serves only for as long as rows are added, and none is changed or deleted."""

    def __init__(self, database: Database, included: Included) -> None:
        self._database = database
        self._ranges, self._up_to = included.get(database.get("outbox"), ()), included_up_to(database, included)
        self._history, self._last_id = History(), 0

    def read(self) -> History:
        fresh, undone, latest_s = [*self._history.fresh], [*self._history.undone], self._history.recorded_s
        for row_id, seq, undo_seq, recorded_s, *columns in self._database.rows(
            f"SELECT id, seq, undo_seq, recorded_s, {READ_FEEDBACK} FROM feedback "
            "WHERE id > ? AND (seq IS NULL OR coalesce(undo_seq, seq) > ?) ORDER BY time_s, id",
            self._last_id,
            self._up_to,
        ):
            if undo_seq is None and not self._in_profile(seq):
                insort(fresh, stored_feedback(*columns), key=_TIME)
            elif undo_seq is not None and self._in_profile(seq) and not self._in_profile(undo_seq):
                insort(undone, stored_feedback(*columns), key=_TIME)
            self._last_id, latest_s = max(self._last_id, row_id), max(latest_s, recorded_s)
        self._history = History(fresh, undone, latest_s)
        return self._history

    def _in_profile(self, seq: int | None) -> bool:
        return seq is not None and any(first <= seq <= last for first, last in self._ranges)


def latest_given(database: Database, count: int) -> list[Feedback]:
    """What the person said here and can still undo, newest first."""
    standing = "WHERE undo_seq IS NULL AND action != ? ORDER BY id DESC LIMIT ?"
    rows = database.rows(f"SELECT {FEEDBACK_COLUMNS} FROM feedback {standing}", Action.VISIT, count)
    return [stored_feedback(*row) for row in rows]


def included_up_to(database: Database, included: Included) -> int:
    """The profile includes every event of this outbox up to the number given."""
    reached = 0
    for first, last in sorted(map(tuple, included.get(database.get("outbox"), ()))):
        if first <= reached + 1:
            reached = max(reached, last)
    return reached


@lru_cache(maxsize=8192)
def stored_feedback(item: str, action: int, rating: float | None, time_s: int, moment: str) -> Feedback:
    """From `READ_FEEDBACK`."""
    at, utc_offset_s, context = json.loads(moment)
    return Feedback(item, Action(action), rating, Moment(at and tuple(at), time_s, utc_offset_s, context))
