"""Syncing, once or for as long as the service runs. Only one process at a time speaks for a device."""

import logging
import random
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from pocketrec_agent.clock import TICK_S
from pocketrec_agent.errors import AgentError, StoreError
from pocketrec_agent.identity import Identity
from pocketrec_agent.locks import EXCHANGE, lock, try_acquire
from pocketrec_agent.settings import Settings
from pocketrec_agent.store.outbox import Outbox
from pocketrec_agent.sync.exchange import Exchange, Outcome
from pocketrec_agent.sync.farewell import ERASED, minding_standing, remind_server, was_erased
from pocketrec_agent.sync.meter import Meter
from pocketrec_shared.errors import PocketRecError

logger = logging.getLogger(__name__)


def sync_once(settings: Settings, outbox: Outbox) -> Outcome:
    """Where the service is running, it is asked to do this."""
    identity, database = Identity.joined(settings), outbox.database
    if identity is None and was_erased(settings.data_dir):
        remind_server(settings)
        raise AgentError(ERASED)
    if identity is None:
        raise AgentError("this device has not joined a server: run `pocketrec-agent join TOKEN` first")
    exchange_lock = lock(settings.data_dir, EXCHANGE)
    if not try_acquire(exchange_lock):
        with database.write():
            request = database.get("sync_asked", 0) + 1
            database.set("sync_asked", request)
        while not try_acquire(exchange_lock, timeout_s=0.05):
            if database.get("sync_answered", 0) >= request:
                return Outcome(**database.get("sync_outcome"))
    try:
        with minding_standing(settings, identity), Exchange(settings, identity, outbox, Meter()) as exchange:
            outcome = exchange.sync()
        database.set("problem", None)
        return outcome
    except PocketRecError as error:
        database.set("problem", str(error))
        return Outcome(error=str(error))
    finally:
        exchange_lock.release()


class Syncer:
    """Keeps a connection up. Between attempts it waits a random time, so that a fleet does not return all at once."""

    def __init__(
        self, settings: Settings, outbox: Outbox, meter: Meter, extra_status: Callable[[], Mapping[str, Any]]
    ) -> None:
        self._settings, self._outbox, self._meter, self._extra_status = settings, outbox, meter, extra_status
        self._database = outbox.database
        self._failures = 0
        self._settled: object = None
        self._problem: str | None = None

    def run(self, identity: Identity, stop: threading.Event) -> None:
        with lock(self._settings.data_dir, EXCHANGE):
            while not stop.is_set():
                try:
                    self._connect_and_attend(identity, stop)
                except Exception as error:  # Whatever it was, a full disk included, the queue must go on being sent.
                    if str(error) != self._problem:
                        logger.warning("%s", error, exc_info=not isinstance(error, PocketRecError | OSError))
                    self._problem = str(error)
                    self._back_off(stop)

    def _connect_and_attend(self, identity: Identity, stop: threading.Event) -> None:
        request = self._request()
        try:
            with (
                minding_standing(self._settings, identity),
                Exchange(self._settings, identity, self._outbox, self._meter, self._extra_status) as exchange,
            ):
                exchange.settled = None if request else self._settled
                self._report(request, exchange.sync(), problem=None)
                logger.info("connected to %s", identity.host)
                self._failures, self._problem = 0, None
                while not stop.is_set():
                    self._settled = exchange.settled
                    if request := self._request():
                        exchange.settled = None
                        self._report(request, exchange.sync(), problem=None)
                    exchange.attend(TICK_S)
        except Exception as error:
            # A request that met a connection that had silently died gets a fresh one before it gets its answer.
            self._report(request if self._failures else None, Outcome(error=str(error)), problem=str(error))
            raise

    def _request(self) -> int | None:
        asked: int = self._database.get("sync_asked", 0)
        return asked if asked > self._database.get("sync_answered", 0) else None

    def _report(self, request: int | None, outcome: Outcome, problem: str | None) -> None:
        with self._database.write():
            self._database.set("connected", problem is None)
            self._database.set("problem", problem)
            if request and request > self._database.get("sync_answered", 0):
                self._database.set("sync_outcome", asdict(outcome))
                self._database.set("sync_answered", request)

    def _back_off(self, stop: threading.Event) -> None:
        self._failures += 1
        longest_s = min(self._settings.sync.max_backoff_s, 2.0 ** min(self._failures, 30))
        until_s = time.monotonic() + random.uniform(longest_s / 2, longest_s)
        while not stop.wait(min(TICK_S, until_s - time.monotonic())) and time.monotonic() < until_s:
            with suppress(StoreError):
                if self._request():
                    return
