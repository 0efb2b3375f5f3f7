"""The part of `serve` that starts each job in a process of its own, where it can fail without harm."""

import json
import logging
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from pocketrec_server.jobs.planner import Planner
from pocketrec_server.jobs.turns import INTERRUPTED, LANES, Lane, job_turn, unfinished_in
from pocketrec_server.settings import Settings
from pocketrec_server.store import jobs
from pocketrec_server.store.database import Store, StoreError
from pocketrec_server.store.locks import named_lock

log = logging.getLogger(__name__)

_POLL_S = 0.25
_RETRY_S = 5


class JobRunner:
    def __init__(self, settings: Settings, store: Store, clock: Callable[[], float] = time.time) -> None:
        self._settings = settings
        self._store = store
        self._clock = clock
        self._stopping = threading.Event()
        steps = {"planner": Planner(store, clock).step} | {lane: partial(self._step, lane) for lane in LANES}
        self._threads = [
            threading.Thread(target=self._repeat, args=[name, step], name=name, daemon=True)
            for name, step in steps.items()
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """Ends a running job too."""
        self._stopping.set()
        for thread in filter(threading.Thread.is_alive, self._threads):
            thread.join()

    def _repeat(self, name: str, step: Callable[[], None]) -> None:
        """Of all the runners on one database, one does this step. The others stand by to take over."""
        with named_lock(self._settings, f"runner-{name}") as lead:
            while not self._stopping.wait(_POLL_S):
                try:
                    if lead.take():
                        step()
                except Exception as error:
                    log.error("jobs could not be run: %s", error, exc_info=not isinstance(error, StoreError))
                    lead.release()
                    self._stopping.wait(_RETRY_S)

    def _step(self, lane: Lane) -> None:
        with self._store.read() as connection:
            unfinished = unfinished_in(connection, lane)
        if any(job.state == "running" for job in unfinished):
            # It is the `train` command's. If that was killed, the turn is free, and taking it closes the record.
            with job_turn(self._store, on_wait=None, lane=lane):
                return
        if unfinished:
            self._supervise(unfinished[0], lane)

    def _supervise(self, job: jobs.Job, lane: Lane) -> None:
        orders = {"job": job.id, "data_dir": str(self._settings.data_dir), "database_url": self._settings.database_url}
        command = [sys.executable, "-P", "-m", f"{__package__}.worker"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0) as worker:
            assert worker.stdin is not None
            with suppress(BrokenPipeError):
                worker.stdin.write(json.dumps(orders | {"lane": lane}).encode() + b"\n")
            while worker.poll() is None:
                if self._stopping.wait(_POLL_S) or self._is_cancelled(job):
                    worker.kill()
        died = f"Its process ended with code {worker.returncode}, perhaps for lack of memory."
        message = INTERRUPTED if self._stopping.is_set() else died
        with self._store.write() as connection:
            jobs.finish_job(connection, job.id, "failed", message, int(self._clock()))

    def _is_cancelled(self, job: jobs.Job) -> bool:
        with self._store.read() as connection:
            found = jobs.find_job(connection, job.id)
        return found is None or found.state == "cancelled"
