"""Writing the person's own doings: an exact copy for this device's lists, and a reduced one for the outbox."""

import json

from pocketrec_agent.clock import Stamp
from pocketrec_agent.errors import AgentError
from pocketrec_agent.store.history import FEEDBACK_COLUMNS, READ_FEEDBACK, Included, included_up_to, stored_feedback
from pocketrec_agent.store.outbox import KEEP_S, Outbox
from pocketrec_shared.actions import Action
from pocketrec_shared.ranking.query import Feedback, Moment
from pocketrec_shared.sync.events import feedback_body, sharing_body, undo_body

#: Sensed visits that stay on the device are in no profile, so only this bounds them.
MAX_PRIVATE_VISITS = 2000


class Journal:
    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._database = outbox.database

    def record(self, feedback: Feedback, outgoing: Moment | None, stamp: Stamp, now_s: float) -> None:
        """The event's time is the stamp's. With `outgoing` None, nothing of it leaves the device."""
        moment = json.dumps([feedback.moment.at, feedback.moment.utc_offset_s, dict(feedback.moment.context)])
        with self._database.write():
            time_s = self._outbox.true_time(stamp)
            seq = outgoing and self._outbox.add_timed([(stamp, time_s, feedback_body(feedback, outgoing))])
            self._database.rows(
                f"INSERT INTO feedback ({FEEDBACK_COLUMNS}, boot, uptime_s, recorded_s, seq) "
                "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                *(feedback.item, feedback.action, feedback.rating, time_s, moment),
                *(stamp.boot, stamp.uptime_s, now_s, seq),
            )

    def undo(self, item: str | None, stamp: Stamp, action: Action | None = None) -> Feedback:
        """Takes back the latest event on the item or, with no item, the latest that was given and not just sensed."""
        condition, value = ("action != ?", Action.VISIT) if item is None else ("item = ?", item)
        with self._database.write():
            latest = f"WHERE undo_seq IS NULL AND {condition} AND action = coalesce(?, action) ORDER BY id DESC LIMIT 1"
            found = self._database.rows(f"SELECT id, seq, {READ_FEEDBACK} FROM feedback {latest}", value, action)
            if not found:
                raise AgentError(f"this device holds no feedback{'' if item is None else f' on {item!r}'} to undo")
            row_id, seq, *columns = found[0]
            if seq is None or self._outbox.withdraw(seq):
                self._database.rows("DELETE FROM feedback WHERE id = ?", row_id)
            else:
                undo_seq = self._outbox.add([(stamp, undo_body(seq))])
                self._database.rows("UPDATE feedback SET undo_seq = ? WHERE id = ?", undo_seq, row_id)
        return stored_feedback(*columns)

    def share(self, on: bool, stamp: Stamp) -> None:
        with self._database.write():
            self._outbox.add([(stamp, sharing_body(on))])
            self._database.set("sharing", on)

    def forget_if_idle(self, now_s: float, idle_s: float) -> None:
        """For a kiosk: what the last visitor did is no longer anybody's own. What is queued still goes."""
        idle = "(SELECT ? - max(recorded_s) NOT BETWEEN 0 AND ? FROM feedback)"
        self._database.rows(f"DELETE FROM feedback WHERE {idle}", now_s, idle_s)

    def renew(self, now_s: float) -> None:
        """For a kiosk: its visitor's idle time begins again."""
        self._database.rows("UPDATE feedback SET recorded_s = ? WHERE id = (SELECT max(id) FROM feedback)", now_s)

    def forget(self) -> None:
        """As `forget_if_idle`, for a visitor who is known to have left."""
        self._database.rows("DELETE FROM feedback")

    def expire(self, included: Included, now_s: float) -> None:
        """What the profile includes is kept for 30 days, to be undone. A "never" that stands can be undone for ever."""
        with self._database.write():
            self._database.rows(
                "DELETE FROM feedback WHERE coalesce(undo_seq, seq) <= ? AND recorded_s < ? "
                "AND (action != ? OR undo_seq IS NOT NULL)",
                *(included_up_to(self._database, included), now_s - KEEP_S, Action.NEVER),
            )
            private = "SELECT id FROM feedback WHERE seq IS NULL AND action = ? ORDER BY id DESC LIMIT -1 OFFSET ?"
            self._database.rows(f"DELETE FROM feedback WHERE id IN ({private})", Action.VISIT, MAX_PRIVATE_VISITS)
            self._outbox.expire(now_s)
