"""Events on their way to the server.

Two numbers divide the outbox. Up to `acknowledged`, the server has committed everything. Up to `sent`, it may have, so
those events never change again. Later ones have never left, and can still be corrected or taken back.
"""

import secrets
import time
from collections.abc import Callable, Sequence

from pocketrec_agent.clock import Stamp
from pocketrec_agent.store.database import Database
from pocketrec_agent.store.queued import queued_events
from pocketrec_shared.sync.events import MAX_SEQ, Json, parse_event, to_json
from pocketrec_shared.sync.messages import MAX_BATCH_EVENTS, MAX_PACKET_BYTES, Batch

KEEP_S = 30 * 86_400
CLOCK_TOLERANCE_S = 120
# Before compression. It leaves room for the rest of the packet however badly a batch compresses.
_MAX_BODY_BYTES = MAX_PACKET_BYTES * 7 // 8
# Both tables that hold stamps. An earlier boot's clock cannot be known, but that boot ended before this one began.
_CORRECT_TIMES = """
    UPDATE {table} SET time_s = CAST(:began_s + iif(boot = :boot, uptime_s, 0) AS INTEGER)
    WHERE {unsent} AND boot IS NOT NULL
    AND iif(boot = :boot, abs(time_s - :began_s - uptime_s), time_s - :began_s) > :tolerance_s
"""
# What a full outbox gives up first, and the name under which the loss is counted.
_DROP_ORDER = (
    (None, "seq <= :acknowledged AND kind IN ('sample', 'shown')"),
    ("samples", "seq > :sent AND kind IN ('sample', 'shown')"),
    (None, "seq <= :acknowledged"),
    ("feedback", "seq > :sent AND kind = 'feedback'"),
)


class Outbox:
    def __init__(self, database: Database, max_events: int, clock: Callable[[], float] = time.time) -> None:
        self.database = database
        self._max_events = max_events
        # Numbers go on from the millisecond of opening. A folder restored from an older copy would otherwise give new
        # events the numbers of old ones, and the server would take them for repeats.
        self._lowest_seq = int(clock() * 1000)

    def add(self, events: Sequence[tuple[Stamp, Json]]) -> int:
        """Queues the bodies in one commit, and gives the last one's sequence number. ProtocolError for a bad one."""
        with self.database.write():
            return self.add_timed([(stamp, self.true_time(stamp), body) for stamp, body in events])

    def add_timed(self, events: Sequence[tuple[Stamp, int, Json]]) -> int:
        """As `add`, within a `write` block that knows each one's `true_time`."""
        seq = 0
        self.database.rows("UPDATE sqlite_sequence SET seq = ? WHERE seq < ?", self._lowest_seq, self._lowest_seq)
        for stamp, time_s, body in events:
            parse_event(body | {"seq": MAX_SEQ, "time": time_s})
            insert = "INSERT INTO outbox (kind, body, time_s, boot, uptime_s) VALUES (?, ?, ?, ?, ?)"
            row = [body["kind"], to_json(body), time_s, stamp.boot, stamp.uptime_s]
            seq = self.database.connection.execute(insert, row).lastrowid or 0
        # Counting the rows reads them all, so it is done once in a thousandth of the cap.
        if seq % max(1, self._max_events // 1000) < len(events):
            self._keep_within_cap()
        return seq

    def withdraw(self, seq: int) -> bool:
        """Takes an event out, if it has never left the device."""
        with self.database.write():
            unsent = seq > int(self.database.get("sent", 0))
            if unsent:
                self.database.rows("DELETE FROM outbox WHERE seq = ?", seq)
            return unsent

    def next_batch(self, after: int = 0) -> Batch | None:
        """The oldest events that are not acknowledged, `after` a batch on its way. They stay until `acknowledge`."""
        if not queued_events(self.database, 1, after=after):
            return None
        with self.database.write():
            events = queued_events(self.database, MAX_BATCH_EVENTS, _MAX_BODY_BYTES, after)
            if not events:
                return None
            first, last = max(after, self.database.get("acknowledged", 0)) + 1, events[-1]["seq"]
            self.database.set("sent", max(last, self.database.get("sent", 0)))
            return Batch(self.database.get("outbox"), first, last, events)

    def acknowledge(self, batch: Batch, now_s: float) -> None:
        with self.database.write():
            update = "UPDATE outbox SET acknowledged_s = ? WHERE seq BETWEEN ? AND ?"
            self.database.rows(update, int(now_s), batch.first, batch.last)
            self.database.set("acknowledged", batch.last)
            self.database.set("synced_s", int(now_s))

    def rewind(self, received: int) -> None:
        """A server that was restored has less than it acknowledged. What is still here of that is queued again."""
        if received < self.database.get("acknowledged", 0):
            with self.database.write():
                self.database.rows("UPDATE outbox SET acknowledged_s = NULL WHERE seq > ?", received)
                self.database.set("acknowledged", received)

    def expire(self, now_s: float) -> None:
        """Acknowledged events are kept for 30 days, for a server that has to be restored."""
        self.database.rows("DELETE FROM outbox WHERE acknowledged_s < ?", now_s - KEEP_S)

    def learn_time(self, true_now: Stamp) -> None:
        """Gives every event that has not left its right time, and likewise all that this boot adds later."""
        began_s = true_now.time_s - true_now.uptime_s
        boot, known_s = self.database.get("boot", (None, 0))
        if true_now.boot is None or (boot == true_now.boot and abs(known_s - began_s) < CLOCK_TOLERANCE_S / 4):
            return
        with self.database.write():
            self.database.set("boot", [true_now.boot, began_s])
            values = {"boot": true_now.boot, "began_s": began_s, "tolerance_s": CLOCK_TOLERANCE_S}
            values["sent"] = self.database.get("sent", 0)
            for table, unsent in (("outbox", "seq > :sent"), ("feedback", "(seq IS NULL OR seq > :sent)")):
                self.database.connection.execute(_CORRECT_TIMES.format(table=table, unsent=unsent), values)

    def true_time(self, stamp: Stamp) -> int:
        boot, began_s = self.database.get("boot", (None, 0)) if stamp.boot else (None, 0)
        wrong = boot and boot == stamp.boot and abs(stamp.time_s - began_s - stamp.uptime_s) > CLOCK_TOLERANCE_S
        return int(began_s + stamp.uptime_s if wrong else stamp.time_s)

    def start_afresh(self) -> None:
        """Forgets every event, for a device that passes to another person."""
        with self.database.write():
            for table in ("outbox", "feedback", "state"):
                self.database.rows(f"DELETE FROM {table}")
            self.database.set("outbox", secrets.token_hex(8))

    def _keep_within_cap(self) -> None:
        """An undo and a choice about sharing are never dropped, nor is an event that may be on its way."""
        excess = self.database.rows("SELECT count(*) FROM outbox")[0][0] - self._max_events
        marks = {name: self.database.get(name, 0) for name in ("acknowledged", "sent")}
        dropped = self.database.get("dropped", {})
        for counted_as, condition in _DROP_ORDER:
            if excess <= 0:
                break
            oldest = f"SELECT seq FROM outbox WHERE {condition} ORDER BY seq LIMIT :excess"
            values = marks | {"excess": excess}
            if counted_as == "feedback":  # No profile will include it, so it goes on counting here.
                self.database.connection.execute(f"UPDATE feedback SET seq = NULL WHERE seq IN ({oldest})", values)
            count = self.database.connection.execute(f"DELETE FROM outbox WHERE seq IN ({oldest})", values).rowcount
            excess -= count
            if counted_as and count:
                dropped[counted_as] = dropped.get(counted_as, 0) + count
        self.database.set("dropped", dropped)
