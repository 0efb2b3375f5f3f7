"""What `run` does: this thread senses and queues, and another keeps in touch with the server."""

import logging
import threading
import time
from typing import TYPE_CHECKING

from pocketrec_agent.assigned import as_assigned
from pocketrec_agent.clock import TICK_S, Stamp, wall_clock_is_synchronised
from pocketrec_agent.errors import AgentError
from pocketrec_agent.identity import Identity, is_kiosk
from pocketrec_agent.locks import SERVICE, lock, try_acquire
from pocketrec_agent.notifications import notify_of_changes
from pocketrec_agent.releases.installed import Installed
from pocketrec_agent.sensing.monitor import Monitor
from pocketrec_agent.sensing.reading import Sample, Visit
from pocketrec_agent.settings import Settings
from pocketrec_agent.store.database import Database
from pocketrec_agent.store.journal import Journal
from pocketrec_agent.store.outbox import Outbox
from pocketrec_agent.sync.farewell import ERASED, remind_server, was_erased, wipe
from pocketrec_agent.sync.meter import Meter
from pocketrec_agent.web.listener import PageListener
from pocketrec_shared.errors import PocketRecError, ReleaseError
from pocketrec_shared.sync.errors import ProtocolError
from pocketrec_shared.sync.events import Json, data, sample_body

if TYPE_CHECKING:
    from pocketrec_shared.release.catalogue import Catalogue

logger = logging.getLogger(__name__)
_FIRST_FLUSH_S = 2.0
_EXPIRE_EVERY_S = _REMIND_EVERY_S = 6 * 3600
#: Samples in memory while the database cannot be written.
_MAX_HELD_SAMPLES = 10_000


def run_service(settings: Settings, stop: threading.Event) -> None:
    """Returns once `stop` is set. A device that has not joined senses all the same, for its own lists."""
    service_lock = lock(settings.data_dir, SERVICE)
    if not try_acquire(service_lock, timeout_s=1):  # `status` takes it for a moment, to see whether it is free.
        raise AgentError(f"an agent is running on {settings.data_dir} already")
    try:
        with Database(settings.data_dir) as database, PageListener(settings):
            database.set("connected", False)
            if settings.sensing.notify_every_s:
                threading.Thread(target=notify_of_changes, args=[settings, stop], name="notify", daemon=True).start()
            while not stop.is_set():
                _Service(settings, database, Identity.joined(settings)).run(stop)
    finally:
        service_lock.release()


class _Service:
    def __init__(self, settings: Settings, database: Database, identity: Identity | None) -> None:
        self._settings, self._identity = settings, identity
        self._outbox = Outbox(database, settings.sync.max_events)
        self._journal = Journal(self._outbox)
        self._installed = Installed(settings.data_dir)
        self._start_sensing()
        self._meter = Meter()
        self._held: list[tuple[Stamp, Json]] = []
        self._flush_wait_s = _FIRST_FLUSH_S
        self._flush_due_s = time.monotonic() + _FIRST_FLUSH_S / 2
        self._expire_due_s = 0.0
        self._catalogue: Catalogue | None = None
        self._release_revision: object = None

    def run(self, stop: threading.Event) -> None:
        """Returns early when the device joins or is wiped, to begin again as what it then is."""
        data_dir, ended = self._settings.data_dir, threading.Event()
        # A daemon, so that stopping need not wait for a download. Nothing that it does is harmed by a sudden end.
        sync = threading.Thread(target=self._sync, args=[ended], name="sync", daemon=True)
        sync.start()
        try:
            while not stop.is_set() and Identity.exists(data_dir) == (self._identity is not None):
                try:
                    self._tick()
                except (PocketRecError, OSError) as error:
                    logger.warning("%s", error)
                stop.wait(min(TICK_S, self._settings.sensing.interval_s))
        finally:
            ended.set()
            self._monitor.close()
            self._flush()
        sync.join(2 * TICK_S)
        if self._identity and was_erased(data_dir):  # Again, for what was still in memory and has just been saved.
            wipe(self._settings, self._identity)

    def _sync(self, stop: threading.Event) -> None:
        if self._identity is None and was_erased(self._settings.data_dir):
            logger.warning("%s", ERASED)
            while not stop.is_set():
                remind_server(self._settings)
                stop.wait(_REMIND_EVERY_S)
        elif self._identity is None:
            logger.warning("this device has not joined a server, so it senses for its own lists alone")
        else:
            from pocketrec_agent.sync.syncer import Syncer  # With TLS and MQTT, 4 MB.

            Syncer(self._settings, self._outbox, self._meter, self._sensing_status).run(self._identity, stop)

    def _start_sensing(self) -> None:
        data_dir = self._settings.data_dir
        self._sensing = as_assigned(data_dir, self._settings.sensing)
        self._monitor = Monitor(data_dir, self._sensing, kiosk=is_kiosk(data_dir))

    def _sensing_status(self) -> Json:
        return {"still": self._monitor.still, "paused": self._monitor.paused, "faults": self._monitor.faults}

    def _tick(self) -> None:
        if as_assigned(self._settings.data_dir, self._settings.sensing) != self._sensing:
            self._monitor.close()
            self._start_sensing()
        sensed = self._monitor.poll(self._meter.link(), self._current_catalogue)
        if self._identity is not None:
            for sample in sensed.samples:
                self._hold(sample)
        for visit in sensed.visits:
            self._record(visit)
        now_s = time.monotonic()
        if now_s >= self._flush_due_s:
            # The wait doubles up to its setting, so that a device that has just started is seen to work.
            self._flush_wait_s = min(2 * self._flush_wait_s, self._settings.sync.flush_s)
            self._flush_due_s = now_s + self._flush_wait_s
            self._flush()
        if now_s >= self._expire_due_s:
            self._expire_due_s = now_s + _EXPIRE_EVERY_S
            # Reading a profile brings NumPy, and none includes the events of a device that has not joined.
            profile = self._installed.profile_meta() if self._identity else {}
            self._journal.expire(profile.get("included", {}), time.time())

    def _hold(self, sample: Sample) -> None:
        stamp = Stamp.now()
        try:
            reading = data(sample.data)
        except ProtocolError as error:
            reading = {"unavailable": f"its reading cannot be sent: {error}"}
        self._held.append((stamp, sample_body(sample.sensor, reading, self._sensing.utc_offset_s(stamp.time_s))))
        del self._held[:-_MAX_HELD_SAMPLES]

    def _record(self, visit: Visit) -> None:
        now = Stamp.now()
        ago_s = now.time_s - (visit.feedback.moment.time_s or now.time_s)
        stamp = Stamp(now.time_s - ago_s, now.boot, now.uptime_s - ago_s)
        self._forget_visitor()
        self._journal.record(visit.feedback, visit.outgoing, stamp, now.time_s)

    def _flush(self) -> None:
        database = self._outbox.database
        if not database.get("connected") and wall_clock_is_synchronised():
            self._outbox.learn_time(Stamp.now())
        if self._held:
            self._outbox.add(self._held)
            self._held = []
        self._forget_visitor()

    def _forget_visitor(self) -> None:
        if is_kiosk(self._settings.data_dir):
            self._journal.forget_if_idle(time.time(), self._settings.kiosk_idle_s)

    def _current_catalogue(self) -> "Catalogue | None":
        if (revision := self._installed.revision()) != self._release_revision:
            from pocketrec_shared.release.catalogue import Catalogue

            self._release_revision, self._catalogue = revision, None
            try:
                self._catalogue = Catalogue(self._installed.open()["catalogue"])
            except ReleaseError as error:
                logger.warning("%s", error)
        return self._catalogue
