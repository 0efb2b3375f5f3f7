"""Hands out the latest summary at once, and has a newer one made meanwhile if the data has changed."""

import logging
import pickle
import subprocess
import sys
import threading
import time
from dataclasses import dataclass, replace
from typing import Any, Literal

from pocketrec_server.settings import Settings
from pocketrec_server.store.database import Connection
from pocketrec_server.store.stamps import Stamp, events_stamp, samples_stamp

log = logging.getLogger(__name__)

#: Each is a module of this package with a function `summarise(connection)`.
Name = Literal["cube", "days", "patterns", "sensors", "trust"]
#: After a summary is made, it rests this many times as long as that took. An open page thus costs a tenth of a core.
_REST_FACTOR = 9


@dataclass(frozen=True)
class Summary:
    #: None until the first is made.
    value: Any = None
    stamp: Stamp = None
    made_s: int | None = None
    updating: bool = False
    failed: bool = False
    rests_until_s: float = 0.0


class Keeper:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._one_at_a_time = threading.Lock()
        self._summaries: dict[Name, Summary] = {}
        self._generation = 0

    def latest(self, connection: Connection, name: Name) -> Summary:
        stamp = (samples_stamp if name == "sensors" else events_stamp)(connection)
        if stamp is None:
            return Summary()
        with self._lock:
            known = self._summaries.get(name, Summary())
            if known.stamp != stamp and not known.updating and time.monotonic() >= known.rests_until_s:
                known = self._summaries[name] = replace(known, updating=True)
                threading.Thread(None, self._make, "summary", (name, stamp, self._generation), daemon=True).start()
        return known

    def forget(self) -> None:
        """After an import or an erasure, when what was true a minute ago should not be shown again."""
        with self._lock:
            self._summaries.clear()
            self._generation += 1

    def _make(self, name: Name, stamp: Stamp, generation: int) -> None:
        with self._one_at_a_time:
            began_s, made_s = time.monotonic(), int(time.time())
            try:
                command, orders = [sys.executable, "-P", "-m", __package__], pickle.dumps((self._settings, name))
                answer = subprocess.run(command, input=orders, stdout=subprocess.PIPE, check=True).stdout
                made = Summary(pickle.loads(answer), stamp, made_s)
            except OSError, subprocess.CalledProcessError:
                log.exception("The summary %r could not be made", name)
                made = Summary(failed=True)
        ended_s = time.monotonic()
        with self._lock:
            if generation == self._generation:
                self._summaries[name] = replace(made, rests_until_s=ended_s + _REST_FACTOR * (ended_s - began_s))
