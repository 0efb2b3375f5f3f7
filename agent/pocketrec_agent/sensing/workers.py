"""Each sensor on a thread of its own, so that one that hangs or crashes holds up nothing else."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence

from pocketrec_agent.sensing.reading import Reading
from pocketrec_agent.sensing.settings import SensingError, SensingSettings
from pocketrec_agent.sensors import Entry, create, entries
from pocketrec_agent.sensors.base import Sensor, UnavailableError, on_android
from pocketrec_shared.privacy import Level, Policy

log = logging.getLogger(__name__)

#: Longer than every sensor's own time limits together, since Termux's calls wait for one another.
HUNG_AFTER_S = 90.0
MAX_BACKOFF = 4
BAD_SETTINGS = "its settings cannot be used"


class Worker:
    """Reads a sensor again and again, with `pause_s()` in between, and longer while it keeps failing."""

    def __init__(self, entry: Entry, settings: SensingSettings, pause_s: Callable[[], float] | None) -> None:
        """Without `pause_s` it reads once."""
        self._entry, self._settings, self._pause_s = entry, settings, pause_s
        self._sensor: Sensor | None = None
        self._readings: deque[Reading] = deque(maxlen=1000)
        self._busy_since: float | None = None
        self._stopped = threading.Event()
        self.thread = threading.Thread(target=self._run, name=entry.code, daemon=True)
        self.thread.start()

    def take(self) -> list[Reading]:
        """The readings since the last call, oldest first. It never waits."""
        taken = [self._readings.popleft() for _ in range(len(self._readings))]
        since = self._busy_since
        if since is not None and time.monotonic() - since > HUNG_AFTER_S:
            self._busy_since = None
            taken.append(hung(HUNG_AFTER_S))
        return taken

    def stop(self) -> None:
        self._stopped.set()

    def _run(self) -> None:
        backoff = 1
        while True:
            self._busy_since, retry_s = time.monotonic(), 0.0
            try:
                reading, backoff = self._read(), 1
            except UnavailableError as error:
                reading, retry_s = error.reading, error.retry_s
                backoff = min(2 * backoff, MAX_BACKOFF) if "remedy" in reading else 1
            self._busy_since = None
            self._readings.append(reading)
            if self._pause_s is None or self._stopped.wait(max(retry_s, backoff * self._pause_s())):
                break
        self._close()

    def _read(self) -> Reading:
        try:
            self._sensor = self._sensor or create(self._entry, self._settings)
            return self._sensor.read()
        except UnavailableError:
            raise
        except SensingError as error:
            raise UnavailableError(BAD_SETTINGS, str(error)) from error
        except Exception as error:  # Whatever goes wrong in a sensor or its library, the others go on.
            log.debug("%s failed", self._entry.code, exc_info=True)
            self._close()
            # PyPI's psutil refuses to be imported on Android.
            no_psutil = on_android() and isinstance(error, NotImplementedError | ImportError)
            remedy = "run: pkg install python-psutil" if no_psutil else f"please report this: {error!r}"
            raise UnavailableError(f"it failed with {type(error).__name__}", remedy) from error

    def _close(self) -> None:
        sensor, self._sensor = self._sensor, None
        try:
            if sensor:
                sensor.close()
        except OSError:
            log.debug("%s did not close", self._entry.code, exc_info=True)


def hung(waited_s: float) -> Reading:
    return UnavailableError(f"it gave no answer in {waited_s:g} s", "check its hardware, and restart the agent").reading


def read_once(settings: SensingSettings, policy: Policy, wait_s: float, topics: Sequence[str]) -> dict[str, Reading]:
    """One reading of every sensor that is on, or of those of `topics`, all at the same time."""
    workers = {
        name: Worker(entry, settings, None)
        for name, entry in entries(settings).items()
        if policy.levels[entry.topic] is not Level.OFF and (entry.topic in topics or not topics)
    }
    deadline = time.monotonic() + wait_s
    for worker in workers.values():
        worker.thread.join(max(0.0, deadline - time.monotonic()))
    return {name: next(iter(worker.take()), hung(wait_s)) for name, worker in workers.items()}
