"""amqtt's broker, narrowed to what devices may do. It overrides private methods, so amqtt's version is pinned."""

import asyncio
from collections.abc import Callable, Set
from contextlib import suppress
from typing import Any

from amqtt.adapters import StreamReaderAdapter, StreamWriterAdapter
from amqtt.broker import Broker
from amqtt.contexts import Action
from amqtt.errors import AMQTTError
from amqtt.mqtt.connack import NOT_AUTHORIZED, ConnackPacket
from amqtt.mqtt.packet import MQTTFixedHeader
from amqtt.mqtt.protocol.broker_handler import BrokerProtocolHandler

from pocketrec_server.fleet.authority import peer_name
from pocketrec_server.messaging.allowance import BURST_MESSAGES, MESSAGES_PER_S, Allowance
from pocketrec_shared.sync import topics
from pocketrec_shared.sync.messages import MAX_PACKET_BYTES

CONNECT_TIMEOUT_S = 20
#: What may wait for a client that does not read, before it is cut off.
_MAX_UNREAD_BYTES = {"device": 1 << 20, "server": 256 << 20}


class _Reader(StreamReaderAdapter):  # type: ignore[misc]
    """Reads whole packets, and ends the connection at one that is too large, before any of it is read.

    A client past its `allowance` is not read for a while, so that TCP holds it back. Once its connection is
    closed, what it sent beyond that is dropped: read at that pace, it would keep the client's next connection waiting.
    """

    def __init__(
        self, reader: asyncio.StreamReader, transport: asyncio.BaseTransport, allowance: Allowance | None
    ) -> None:
        super().__init__(reader)
        self._stream = StreamReaderAdapter(reader)
        self._transport = transport
        self._packet = bytearray()
        self._ended = False
        self._allowance = allowance

    async def read(self, n: int = -1) -> bytes:
        if n and not self._packet and not self._ended and await self._may_go_on():
            with suppress(Exception):  # Whatever cannot be read ends the connection, just below.
                header = await MQTTFixedHeader.from_stream(self._stream)
                if header is not None and header.remaining_length <= MAX_PACKET_BYTES:
                    self._packet += header.to_bytes() + await self._stream.read(header.remaining_length)
        if self._ended or n > len(self._packet):
            self._ended = True
            raise ConnectionResetError
        wanted = bytes(self._packet[:n])
        del self._packet[:n]
        return wanted

    async def _may_go_on(self) -> bool:
        while self._allowance and (wait_s := self._allowance.take()):
            if self._transport.is_closing():
                return False
            await asyncio.sleep(wait_s)
        return True


class _Writer(StreamWriterAdapter):  # type: ignore[misc]
    def __init__(self, writer: asyncio.StreamWriter) -> None:
        super().__init__(writer)
        self.client = peer_name(writer.get_extra_info("ssl_object"))
        self.finished = asyncio.Event()
        self.transport = writer.transport
        role = "server" if self.client == topics.SERVER else "device"
        self._max_unread_bytes = _MAX_UNREAD_BYTES[role]

    async def drain(self) -> None:
        """Never waits: amqtt would pile up a task for each message meanwhile."""
        if self.transport.get_write_buffer_size() > self._max_unread_bytes:
            self.transport.abort()

    async def close(self) -> None:
        self.is_closed = True
        self.transport.close()


class IsolatingBroker(Broker):  # type: ignore[misc]
    """A client is who its certificate says. There are no lasting sessions, no wills and no retained messages."""

    def __init__(self, is_active: Callable[[str], bool]) -> None:
        super().__init__({"listeners": {"default": {"type": "external"}}, "plugins": {}})
        self._is_active = is_active
        self._writers: dict[str, _Writer] = {}

    async def accept(self, reader: asyncio.StreamReader, stream: asyncio.StreamWriter) -> None:
        """Takes a connection whose certificate TLS has verified."""
        writer = _Writer(stream)
        # Twice what ingest takes, which leaves room for the packets of MQTT itself.
        allowance = None if writer.client == topics.SERVER else Allowance(2 * MESSAGES_PER_S, 2 * BURST_MESSAGES)
        try:
            with suppress(OSError, asyncio.CancelledError):  # A timeout, a reset, or the broker stopping.
                await self.external_connected(_Reader(reader, writer.transport, allowance), writer, "default")
        finally:
            await writer.close()
            if writer.client is not None and self._writers.get(writer.client) is writer:
                await self._cleanup_session(writer.client)
                del self._writers[writer.client]
            writer.finished.set()

    def cut_off(self, clients: Set[str] | None = None) -> None:
        """Ends the connections of these clients, or of all."""
        for client, writer in self._writers.items():
            if clients is None or client in clients:
                writer.transport.abort()

    async def _initialize_client_session(self, reader: _Reader, writer: _Writer, *_: object) -> tuple[Any, Any]:
        async with asyncio.timeout(CONNECT_TIMEOUT_S):
            handler, session = await BrokerProtocolHandler.init_from_connect(reader, writer, self.plugins_manager)
        client = session.client_id
        # Nothing that belongs to this id is touched until the id is proved.
        if client != writer.client or not (client == topics.SERVER or await asyncio.to_thread(self._is_active, client)):
            await ConnackPacket.build(0, NOT_AUTHORIZED).to_stream(writer)
            raise AMQTTError(f"{writer.client} may not connect")
        while earlier := self._writers.get(client):
            earlier.transport.abort()
            await earlier.finished.wait()
        self._writers[client] = writer
        # amqtt would count a slow packet, or a wait for the allowance, against the keep-alive.
        session.clean_session, session.will_flag, session.parent, session.keep_alive = True, False, 0, 0
        return handler, session

    async def _authenticate(self, *_: object) -> bool:
        return True

    async def _topic_filtering(self, session: Any, topic: str, action: Action) -> bool:
        may = topics.may_publish if action == Action.PUBLISH else topics.may_subscribe
        return may(session.client_id, topic)

    async def retain_message(self, *_: object) -> None:
        """Keeps nothing."""

    async def _session_monitor(self) -> None:
        """Has nothing to do: `accept` clears a session when its connection ends."""
