"""One job at a time. The turn is a lock on a file, which the system frees however its holder ends."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from pocketrec_server.store import jobs
from pocketrec_server.store.database import Store

INTERRUPTED = "It was stopped before it finished. The current release is as it was."


@contextmanager
def job_turn(data_dir: Path, store: Store, on_wait: Callable[[], None] | None) -> Iterator[bool]:
    """Whether the turn was had. With `on_wait` it always is: that is called if another job has to end first."""
    lock = FileLock(data_dir / "jobs.lock", mode=0o600)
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
            for job in jobs.unfinished_jobs(connection):
                if job.state == "running":
                    jobs.finish_job(connection, job.id, "failed", INTERRUPTED, int(time.time()))
        yield True
    finally:
        lock.release()
