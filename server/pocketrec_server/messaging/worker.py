"""The server's own MQTT client: it answers devices, and announces releases."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager

from pocketrec_server.messaging.ingest import Ingest
from pocketrec_server.store.database import Store
from pocketrec_server.store.devices import edited_since
from pocketrec_server.store.releases import release_on_offer
from pocketrec_shared.errors import PocketRecError
from pocketrec_shared.sync import messages, topics
from pocketrec_shared.sync.connection import Connection

logger = logging.getLogger(__name__)
#: How soon a release is announced, whichever process published it.
WATCH_S = 0.5
#: An edited device is asked for a heartbeat until it sends one, or for this long. An absent one begins with one anyway.
_NUDGE_FOR_S = 10


class Worker:
    """An ordinary client of the broker. `connect` gives it a connection that is subscribed to what devices send."""

    def __init__(self, store: Store, connect: Callable[[], AbstractContextManager[Connection]]) -> None:
        self._store, self._connect = store, connect
        self._ingest = Ingest(store)
        self._stop, self._tried = threading.Event(), threading.Event()
        self._announced: str | None = None
        self._thread = threading.Thread(target=self._run, name="ingest", daemon=True)

    def start(self) -> None:
        """Returns once it is subscribed, or has found the broker away. It then goes on trying."""
        self._thread.start()
        self._tried.wait()

    def stop(self) -> None:
        self._stop.set()
        self._thread.join(10)

    def _run(self) -> None:
        while not self._stop.is_set():
            try:
                with self._connect() as connection:
                    logger.info("ingest is connected to the broker")
                    self._tried.set()
                    self._attend(connection)
            except Exception as error:
                logger.warning("ingest will connect again: %s", error, exc_info=not isinstance(error, PocketRecError))
                self._tried.set()
                self._stop.wait(1)

    def _attend(self, connection: Connection) -> None:
        watch_due_s = 0.0
        while not self._stop.is_set():
            if message := connection.receive(WATCH_S):
                self._answer(connection, message.topic, bytes(message.payload))
            if time.monotonic() >= watch_due_s:
                watch_due_s = time.monotonic() + WATCH_S
                self._announce(connection)

    def _answer(self, connection: Connection, topic: str, payload: bytes) -> None:
        device, channel = topics.sender(topic)
        try:
            answer = self._ingest.answer(device, channel, payload)
        except Exception:  # With no answer the device keeps its events, and other devices are not held up.
            logger.exception("a message of %s was not stored", device)
        else:
            connection.publish(topics.down(device), messages.encode(answer))

    def _announce(self, connection: Connection) -> None:
        with self._store.read() as snapshot:
            release = release_on_offer(snapshot)
            edited = edited_since(snapshot, int(time.time()) - _NUDGE_FOR_S)
        for device in edited:
            connection.publish(topics.down(device), messages.encode({"type": "edited"}))
        if release != self._announced:
            connection.publish(topics.EVERYONE, messages.encode({"type": "release", "release": release}))
            self._announced = release
