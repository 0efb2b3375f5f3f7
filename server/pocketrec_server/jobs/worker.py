"""The process in which `serve` runs one job. Its orders are one line of JSON on standard input."""

import json
import os
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path

from pocketrec_server.jobs.turns import job_turn
from pocketrec_server.jobs.work import do_job
from pocketrec_server.settings import Settings
from pocketrec_server.store.database import Store
from pocketrec_server.store.jobs import unfinished_jobs
from pocketrec_shared.errors import PocketRecError


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server, which then ends this process.
    orders = json.loads(sys.stdin.readline())
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    if hasattr(os, "nice") and orders["lane"] != "catalogue":  # That one is short, and devices wait for it.
        os.nice(5)
    settings = Settings(Path(orders["data_dir"]), orders["database_url"])
    with Store(settings) as store, job_turn(store, lambda: None, orders["lane"]):
        with store.read() as connection:
            waiting = [job for job in unfinished_jobs(connection) if job.id == orders["job"]]
        for job in waiting:
            with suppress(PocketRecError):  # It is in the job's record.
                do_job(store, job, lambda step, share: None)


def _end_with_the_server() -> None:
    """The server holds the other end of the pipe for as long as it lives."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    main()
