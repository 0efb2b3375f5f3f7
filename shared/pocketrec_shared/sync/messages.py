"""What travels over MQTT. A message is one byte, the protocol's version, and then a JSON object under zlib."""

import json
import zlib
from dataclasses import dataclass
from typing import Self

from pocketrec_shared.sync.errors import ProtocolError
from pocketrec_shared.sync.events import MAX_NAME_CHARS, MAX_SEQ, Json, text, to_json, whole

PROTOCOL_VERSION = 1
#: Brokers refuse a larger packet.
MAX_PACKET_BYTES = 256 * 1024
MAX_INFLATED_BYTES = 1024 * 1024
MAX_BATCH_EVENTS = 1000


def encode(message: Json) -> bytes:
    return bytes([PROTOCOL_VERSION]) + zlib.compress(to_json(message).encode())


def decode(payload: bytes) -> Json:
    if payload[:1] != bytes([PROTOCOL_VERSION]):
        raise ProtocolError(f"a message is not of protocol version {PROTOCOL_VERSION}: upgrade the older side")
    inflater = zlib.decompressobj()
    try:
        inflated = inflater.decompress(payload[1:], MAX_INFLATED_BYTES)
        if not inflater.eof:
            raise ProtocolError(f"a message is cut short, or inflates to more than {MAX_INFLATED_BYTES} bytes")
        message = json.loads(inflated)
    except (zlib.error, RecursionError, ValueError) as error:
        raise ProtocolError(f"a message cannot be read ({error})") from error
    if not isinstance(message, dict):
        raise ProtocolError("a message must be a JSON object")
    return message


@dataclass(frozen=True)
class Batch:
    """All that an outbox holds from `first` to `last`. A number that is missing was dropped or undone on the device.

    The events are as they travel, still unchecked: one bad event does not spoil the rest.
    """

    outbox: str
    first: int
    last: int
    events: list[Json]

    def encode(self) -> bytes:
        return encode(vars(self))

    @classmethod
    def decode(cls, payload: bytes) -> Self:
        message = decode(payload)
        first = whole(message, "first", 1, MAX_SEQ)
        last = whole(message, "last", first, MAX_SEQ)
        events = message.get("events")
        if not isinstance(events, list) or len(events) > MAX_BATCH_EVENTS:
            raise ProtocolError(f"a batch holds a list of up to {MAX_BATCH_EVENTS} events")
        previous = first - 1
        for event in events:
            if not isinstance(event, dict):
                raise ProtocolError("an event must be a JSON object")
            previous = whole(event, "seq", previous + 1, last)
        return cls(text(message.get("outbox"), "outbox", MAX_NAME_CHARS), first, last, events)

    def acknowledgement(self) -> Json:
        """What the server answers once the batch is committed."""
        return {"type": "ack", "outbox": self.outbox, "first": self.first, "last": self.last}
