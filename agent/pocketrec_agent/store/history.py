"""Reading the person's own feedback, so that with the profile each event counts exactly once."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from pocketrec_agent.store.database import Database
from pocketrec_shared.actions import Action
from pocketrec_shared.ranking.query import Feedback, Moment

#: A profile's `included`: for each outbox id, the first and last sequence numbers of the ranges that it was made from.
Included = Mapping[str, Sequence[Sequence[int]]]
FEEDBACK_COLUMNS = "item, action, rating, time_s, moment"
READ_FEEDBACK = "item, action, rating, time_s, json(moment)"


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


def read_history(database: Database, included: Included) -> History:
    ranges = included.get(database.get("outbox"), ())

    def in_profile(seq: int | None) -> bool:
        return seq is not None and any(first <= seq <= last for first, last in ranges)

    fresh, undone, latest_s = [], [], 0.0
    for seq, undo_seq, recorded_s, *columns in database.rows(
        f"SELECT seq, undo_seq, recorded_s, {READ_FEEDBACK} FROM feedback "
        "WHERE seq IS NULL OR coalesce(undo_seq, seq) > ? ORDER BY time_s, id",
        included_up_to(database, included),
    ):
        if undo_seq is None and not in_profile(seq):
            fresh.append(stored_feedback(*columns))
        elif undo_seq is not None and in_profile(seq) and not in_profile(undo_seq):
            undone.append(stored_feedback(*columns))
        latest_s = max(latest_s, recorded_s)
    return History(fresh, undone, latest_s)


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
