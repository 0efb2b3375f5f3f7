"""The embedded broker, on a thread of its own."""

import asyncio
import logging
import socket
import ssl
import threading

from pocketrec_server.fleet.authority import Authority
from pocketrec_server.messaging.isolation import CONNECT_TIMEOUT_S, IsolatingBroker
from pocketrec_server.store import devices
from pocketrec_server.store.database import Store, StoreError

logger = logging.getLogger(__name__)
#: How soon an open connection is cut, whichever process revoked its device.
REVOCATION_S = 1.0
_BACKLOG = 1024


class EmbeddedBroker:
    def __init__(self, store: Store, authority: Authority, host: str, port: int) -> None:
        """Binds the port, which may be 0 for any. Clients wait there until `start`."""
        self._store = store
        self._tls = authority.listening_context(ssl.CERT_REQUIRED)
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self._socket = socket.create_server((host, port), family=family, dualstack_ipv6=host == "::", backlog=_BACKLOG)
        # Accepted sockets inherit it. asyncio would set it only on a socket that was made with IPPROTO_TCP.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port: int = self._socket.getsockname()[1]
        self._stop = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._run()), name="broker", daemon=True)

    def start(self) -> None:
        # amqtt warns of each link that drops, which is ordinary here.
        logging.getLogger("amqtt").setLevel(logging.CRITICAL)
        self._thread.start()

    def stop(self) -> None:
        self._stop.set()
        self._thread.join(10)

    async def _run(self) -> None:
        broker = IsolatingBroker(self._is_active)
        await broker.start()
        server = await asyncio.start_server(
            broker.accept, sock=self._socket, backlog=_BACKLOG, ssl=self._tls, ssl_handshake_timeout=CONNECT_TIMEOUT_S
        )
        while not await asyncio.to_thread(self._stop.wait, REVOCATION_S):
            try:
                broker.cut_off(await asyncio.to_thread(self._revoked))
            except StoreError as error:
                logger.warning("%s", error)
        server.close()
        broker.cut_off()
        await broker.shutdown()

    def _is_active(self, device_id: str) -> bool:
        with self._store.read() as connection:
            return devices.active_device(connection, device_id) is not None

    def _revoked(self) -> set[str]:
        with self._store.read() as connection:
            return devices.revoked_ids(connection)
