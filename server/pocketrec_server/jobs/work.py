"""Doing a job, and keeping its record."""

import gc
import time
from collections.abc import Iterator
from contextlib import contextmanager

from pocketrec_server.jobs.turns import INTERRUPTED
from pocketrec_server.learning.progress import Progress
from pocketrec_server.store import jobs
from pocketrec_server.store.database import Store
from pocketrec_shared.errors import PocketRecError

_RECORD_EVERY_S = 0.5


def do_job(store: Store, job: jobs.Job, progress: Progress) -> None:
    """The caller has the turn. A failure is recorded, and raised again."""
    with store.write() as connection:
        jobs.start_job(connection, job.id, int(time.time()))
    state: jobs.State = "failed"
    message = INTERRUPTED
    try:
        state, message = "done", _work(store, job, _recording(store, job.id, progress))
    except Exception as error:
        message = str(error) if isinstance(error, PocketRecError) else f"{type(error).__name__}: {error}"
        raise
    finally:
        with store.write() as connection:
            jobs.finish_job(connection, job.id, state, message, int(time.time()))


def _work(store: Store, job: jobs.Job, progress: Progress) -> str:
    # Imported here, so that a job is seen to run, or to fail, while the numerical libraries load.
    progress("starting", 0.0)
    if job.kind == "catalogue":
        from pocketrec_server.jobs.publishing import publish_catalogue

        return "Sent the new catalogue." if publish_catalogue(store, int(time.time())) else "Nothing had changed."
    if job.kind == "evaluate":
        from pocketrec_server.jobs.evaluating import evaluate_and_keep

        return evaluate_and_keep(store, job, progress)
    with _uncollected():
        from pocketrec_server.jobs.training import train_and_publish

    return train_and_publish(store, job, time.time, progress)


@contextmanager
def _uncollected() -> Iterator[None]:
    """Imports stay for good, so the garbage collector need search them neither now nor later."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _recording(store: Store, job_id: int, progress: Progress) -> Progress:
    last_step, last_s = "", 0.0

    def record(step: str, share: float) -> None:
        nonlocal last_step, last_s
        progress(step, share)
        if step != last_step or time.monotonic() - last_s >= _RECORD_EVERY_S:
            last_step, last_s = step, time.monotonic()
            with store.write() as connection:
                if not jobs.record_progress(connection, job_id, step, share):
                    raise jobs.CancelledError

    return record
