"""One job at a time in each lane, among all the machines that use the database."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal

from pocketrec_server.store import jobs
from pocketrec_server.store.database import Connection, Store
from pocketrec_server.store.locks import named_lock

INTERRUPTED = "It was stopped before it finished. The current release is as it was."
#: The catalogue has a lane of its own, so that closing a place never waits for a training.
Lane = Literal["jobs", "catalogue"]
LANES: tuple[Lane, ...] = ("jobs", "catalogue")


def unfinished_in(connection: Connection, lane: Lane) -> list[jobs.Job]:
    return [job for job in jobs.unfinished_jobs(connection) if (job.kind == "catalogue") == (lane == "catalogue")]


@contextmanager
def job_turn(store: Store, on_wait: Callable[[], None] | None, lane: Lane = "jobs") -> Iterator[bool]:
    """Whether the turn was had. With `on_wait` it always is: that is called if another job has to end first."""
    with named_lock(store.settings, lane) as lock:
        if not lock.take():
            if on_wait is None:
                yield False
                return
            on_wait()
            lock.take(wait=True)
        with store.write() as connection:
            for job in unfinished_in(connection, lane):
                if job.state == "running":
                    jobs.finish_job(connection, job.id, "failed", INTERRUPTED, int(time.time()))
        yield True
