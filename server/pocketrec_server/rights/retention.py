"""How long raw context is kept, and the part of `serve` that sees to it."""

import logging
import threading
import time
from collections.abc import Callable

from pocketrec_server.rights import uploads
from pocketrec_server.rights.errors import RightsError
from pocketrec_server.store import facts
from pocketrec_server.store.database import Store
from pocketrec_server.store.events import DAY_S
from pocketrec_server.store.expiry import expire_before
from pocketrec_shared.errors import PocketRecError

log = logging.getLogger(__name__)

DEFAULT_DAYS, MAX_DAYS = 90, 3650
SWEEP_EVERY_S = 3600
_FACT = "retention_days"


def retention_days(store: Store) -> int:
    with store.read() as connection:
        return int(facts.fact(connection, _FACT) or DEFAULT_DAYS)


def set_retention_days(store: Store, days: int) -> None:
    if not 1 <= days <= MAX_DAYS:
        raise RightsError(f"raw context can be kept for 1 to {MAX_DAYS} days")
    with store.write() as connection:
        facts.set_fact(connection, _FACT, str(days))


def expire(store: Store, now_s: int) -> dict[str, int]:
    uploads.remove_abandoned(store.data_dir)
    return expire_before(store, now_s - retention_days(store) * DAY_S)


class Sweeper:
    def __init__(self, store: Store, clock: Callable[[], float] = time.time) -> None:
        self._store, self._clock = store, clock
        self._stopping = threading.Event()

    def start(self) -> None:
        # A daemon: a sweep that is cut short goes on at the next start.
        threading.Thread(target=self._run, name="retention", daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                expire(self._store, int(self._clock()))
            except PocketRecError as error:
                log.warning("old context was not deleted: %s", error)
            self._stopping.wait(SWEEP_EVERY_S)
