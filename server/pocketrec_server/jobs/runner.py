"""The part of `serve` that starts each queued job in a process of its own, where it can fail without harm."""

import json
import logging
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from pocketrec_server.jobs.staleness import catalogue_is_stale
from pocketrec_server.jobs.turns import INTERRUPTED, job_turn
from pocketrec_server.settings import Settings
from pocketrec_server.store import jobs
from pocketrec_server.store.database import Store

log = logging.getLogger(__name__)

_POLL_S = 0.25
#: A command that changes items publishes them itself. This catches one that was cut short, and hours that grow old.
CATALOGUE_CHECK_S = 600


class JobRunner:
    def __init__(self, settings: Settings, store: Store, clock: Callable[[], float] = time.time) -> None:
        self._settings = settings
        self._store = store
        self._clock = clock
        self._catalogue_checked_s = 0
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="jobs", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Ends a running job too."""
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join()

    def _run(self) -> None:
        while not self._stopping.wait(_POLL_S):
            try:
                self._step(int(self._clock()))
            except Exception:
                log.exception("Jobs could not be run")
                self._stopping.wait(30)

    def _step(self, now_s: int) -> None:
        if abs(now_s - self._catalogue_checked_s) >= CATALOGUE_CHECK_S:
            self._catalogue_checked_s = now_s
            with self._store.write() as connection:
                if catalogue_is_stale(connection, now_s):
                    jobs.queue_job(connection, "catalogue", {}, now_s)
        with self._store.read() as connection:
            unfinished = jobs.unfinished_jobs(connection)
        if any(job.state == "running" for job in unfinished):
            # It is the `train` command's. If that was killed, the turn is free, and taking it closes the record.
            with job_turn(self._settings.data_dir, self._store, on_wait=None):
                return
        if unfinished:
            self._supervise(unfinished[0])

    def _supervise(self, job: jobs.Job) -> None:
        orders = {"job": job.id, "data_dir": str(self._settings.data_dir), "database_url": self._settings.database_url}
        command = [sys.executable, "-P", "-m", f"{__package__}.worker"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0) as worker:
            assert worker.stdin is not None
            with suppress(BrokenPipeError):
                worker.stdin.write(json.dumps(orders).encode() + b"\n")
            while worker.poll() is None:
                if self._stopping.wait(_POLL_S):
                    worker.kill()
        died = f"Its process ended with code {worker.returncode}, perhaps for lack of memory."
        message = INTERRUPTED if self._stopping.is_set() else died
        with self._store.write() as connection:
            jobs.finish_job(connection, job.id, "failed", message, int(self._clock()))
