"""The server's own MQTT client: it answers devices, and announces releases."""

import logging
import ssl
import threading
import time

from pocketrec_server.messaging.ingest import Ingest
from pocketrec_server.store.database import Store, StoreError
from pocketrec_server.store.devices import edited_since
from pocketrec_server.store.releases import release_on_offer
from pocketrec_shared.errors import PocketRecError
from pocketrec_shared.sync import messages, topics
from pocketrec_shared.sync.connection import Connection

logger = logging.getLogger(__name__)
#: How soon a release is announced, whichever process published it.
WATCH_S = 0.5
_CONNECT_TIMEOUT_S = 20.0
#: An edited device is asked for a heartbeat until it sends one, or for this long. An absent one begins with one anyway.
_NUDGE_FOR_S = 10


class Worker:
    """An ordinary client of the broker, with the server's certificate."""

    def __init__(self, store: Store, host: str, port: int, tls: ssl.SSLContext) -> None:
        self._store = store
        self._ingest = Ingest(store)
        self._address = host, port, tls
        self._stop = threading.Event()
        self._announced: str | None = None

    def start(self) -> None:
        """Returns once it is subscribed."""
        self._thread = threading.Thread(target=self._run, args=[self._connect()], name="ingest", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stop.set()
        self._thread.join(10)

    def _connect(self) -> Connection:
        return Connection(*self._address, topics.SERVER, [topics.FROM_DEVICES], _CONNECT_TIMEOUT_S)

    def _run(self, connection: Connection | None) -> None:
        while not self._stop.is_set():
            try:
                with connection or self._connect() as open_connection:
                    self._attend(open_connection)
            except Exception as error:
                logger.warning("ingest will connect again: %s", error, exc_info=not isinstance(error, PocketRecError))
                connection = None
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
        except Exception as error:  # With no answer the device keeps its events, and other devices are not held up.
            logger.error(
                "a message of %s was not stored: %s", device, error, exc_info=not isinstance(error, StoreError)
            )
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
