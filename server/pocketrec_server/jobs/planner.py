"""What `serve` does unasked: it sends catalogue changes, trains when it is time, and takes trials forward."""

from collections.abc import Callable

from pocketrec_server.jobs import schedule
from pocketrec_server.jobs.orders import queue_training, training_order
from pocketrec_server.jobs.staleness import catalogue_is_stale, catalogue_stamp
from pocketrec_server.jobs.turns import unfinished_in
from pocketrec_server.store import facts, jobs, releases, rollouts
from pocketrec_server.store.database import Store

#: A training has to be due for this long before it starts, so that it does not fall between two imports.
SETTLE_S = 300
_RETRY_S = 600
_REVIEW_S = 2


class Planner:
    def __init__(self, store: Store, clock: Callable[[], float]) -> None:
        self._store, self._clock = store, clock
        self._reviewed_s = 0
        self._due_since_s: int | None = None
        #: For each kind of job: the cause for which it was last queued, and when.
        self._tried: dict[jobs.Kind, tuple[str | None, int]] = {}

    def step(self) -> None:
        now_s = int(self._clock())
        self._refresh_catalogue(now_s)
        if abs(now_s - self._reviewed_s) >= _REVIEW_S:
            self._reviewed_s = now_s
            self._train(now_s)
            self._advance(now_s)

    def _refresh_catalogue(self, now_s: int) -> None:
        with self._store.read() as connection:
            stale = catalogue_is_stale(connection, now_s) and not unfinished_in(connection, "catalogue")
            stamp = catalogue_stamp(connection, now_s)
        if stale and self._may_try("catalogue", stamp, now_s):
            with self._store.write() as connection:
                jobs.queue_job(connection, "catalogue", {}, now_s)

    def _train(self, now_s: int) -> None:
        with self._store.read() as connection:
            if unfinished_in(connection, "jobs"):
                return
            current, withdrawals = releases.current_release(connection), facts.fact(connection, facts.WITHDRAWALS)
            due = schedule.outlook(connection, now_s).due
        self._due_since_s = min(self._due_since_s or now_s, now_s) if due else None
        if current and current.tainted:
            if self._may_try("train", withdrawals, now_s):
                with self._store.write() as connection:
                    queue_training(connection, now_s)
        elif self._due_since_s and now_s >= self._due_since_s + SETTLE_S and self._may_try("retrain", None, now_s):
            with self._store.write() as connection:
                jobs.queue_job(connection, "retrain", training_order(connection, None, None), now_s)

    def _advance(self, now_s: int) -> None:
        with self._store.read() as connection:
            ripe = rollouts.ripe_trial(connection, now_s)
        if ripe:
            with self._store.write() as connection:
                rollouts.advance(connection, now_s)

    def _may_try(self, kind: jobs.Kind, cause: str | None, now_s: int) -> bool:
        """A job that failed or was cancelled is not started again at once for the same cause."""
        last_cause, last_s = self._tried.get(kind, (None, -_RETRY_S))
        if cause == last_cause and abs(now_s - last_s) < _RETRY_S:
            return False
        self._tried[kind] = cause, now_s
        return True
