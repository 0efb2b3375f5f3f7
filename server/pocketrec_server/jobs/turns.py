"""One job at a time in each lane. The turn is a lock on a file, which the system frees however its holder ends."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from filelock import BaseFileLock, FileLock, Timeout

from pocketrec_server.store import jobs
from pocketrec_server.store.database import Connection, Store

INTERRUPTED = "It was stopped before it finished. The current release is as it was."
#: The catalogue has a lane of its own, so that closing a place never waits for a training.
Lane = Literal["jobs", "catalogue"]
LANES: tuple[Lane, ...] = ("jobs", "catalogue")


def unfinished_in(connection: Connection, lane: Lane) -> list[jobs.Job]:
    return [job for job in jobs.unfinished_jobs(connection) if (job.kind == "catalogue") == (lane == "catalogue")]


def job_lock(data_dir: Path, lane: Lane) -> BaseFileLock:
    return FileLock(data_dir / f"{lane}.lock", mode=0o600)


@contextmanager
def job_turn(data_dir: Path, store: Store, on_wait: Callable[[], None] | None, lane: Lane = "jobs") -> Iterator[bool]:
    """Whether the turn was had. With `on_wait` it always is: that is called if another job has to end first."""
    lock = job_lock(data_dir, lane)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        if on_wait is None:
            yield False
            return
        on_wait()
        lock.acquire()
    try:
        with store.write() as connection:
            for job in unfinished_in(connection, lane):
                if job.state == "running":
                    jobs.finish_job(connection, job.id, "failed", INTERRUPTED, int(time.time()))
        yield True
    finally:
        lock.release()
