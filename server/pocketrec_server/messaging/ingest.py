"""Answering one message of a device. Nothing here knows how the message came."""

import json
import logging
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

from pocketrec_server.fleet.offers import assigned
from pocketrec_server.messaging.allowance import MESSAGES_PER_S, Allowance
from pocketrec_server.store import devices
from pocketrec_server.store.database import ConflictError, Connection, Store, StoreError
from pocketrec_server.store.devices import Device
from pocketrec_server.store.heartbeats import note_status
from pocketrec_server.store.ingest import MAX_QUARANTINED_CHARS, put_in_quarantine, received_up_to, store_batch
from pocketrec_server.store.releases import release_on_offer
from pocketrec_shared.sync import messages, topics
from pocketrec_shared.sync.errors import ProtocolError
from pocketrec_shared.sync.events import (
    MAX_AHEAD_S,
    MAX_NAME_CHARS,
    Event,
    Json,
    SharingEvent,
    data,
    parse_event,
    text,
)
from pocketrec_shared.sync.messages import Batch

logger = logging.getLogger(__name__)

_RETRIES = 3


class Ingest:
    def __init__(self, store: Store, clock: Callable[[], float] = time.time) -> None:
        self._store = store
        self._clock = clock
        self._allowances: defaultdict[str, Allowance] = defaultdict(Allowance)

    def answer(self, device_id: str, channel: str, payload: bytes) -> Json:
        """Returns only after the commit. `device_id` must come from the transport, never from the payload."""
        if self._allowances[device_id].take():
            return {"type": "refused", "reason": f"more than {MESSAGES_PER_S} messages a second", "retry_s": 1}
        try:
            return self._stored(device_id, channel, payload)
        except StoreError as error:
            logger.error("a message of %s was not stored: %s", device_id, error)
            return {"type": "refused", "reason": "it cannot store anything just now, and its log says why"}

    def _stored(self, device_id: str, channel: str, payload: bytes) -> Json:
        for _ in range(_RETRIES):
            with suppress(ConflictError):
                return self._answer(device_id, channel, payload)
        return self._answer(device_id, channel, payload)

    def _answer(self, device_id: str, channel: str, payload: bytes) -> Json:
        began_s = time.monotonic()
        with self._store.write(concurrent=True) as connection:
            device = devices.active_device(connection, device_id)
            if device is None:
                return {"type": "refused", "reason": "this device was revoked, or is unknown"}
            try:
                if channel == topics.EVENTS:
                    return self._take_batch(connection, device, Batch.decode(payload))
                answer = self._take_status(connection, device, messages.decode(payload))
            except ProtocolError as error:
                # It names no range that could be acknowledged, so the device keeps its events.
                entry = str(error), payload[:MAX_QUARANTINED_CHARS].hex()
                put_in_quarantine(connection, device.id, [entry], int(self._clock()))
                return {"type": "refused", "reason": str(error)}
        # The device takes the time spent here out of the round trip that it measures.
        return answer | {"time": round(self._clock()), "busy_us": int((time.monotonic() - began_s) * 1e6)}

    def _take_batch(self, connection: Connection, device: Device, batch: Batch) -> Json:
        now_s = int(self._clock())
        valid, invalid = [], []
        for raw in batch.events:
            try:
                valid.append(_checked(raw, device, now_s))
            except ProtocolError as error:
                invalid.append((raw["seq"], str(error), _as_text(raw)))
        store_batch(connection, device, batch, valid, invalid, now_s)
        return batch.acknowledgement()

    def _take_status(self, connection: Connection, device: Device, message: Json) -> Json:
        nonce, status = text(message.get("nonce"), "nonce", MAX_NAME_CHARS), data(message.get("status"))
        note_status(connection, device, status, int(self._clock()))
        hello: Json = {"type": "hello", "nonce": nonce, "release": release_on_offer(connection)}
        if "outbox" in message:
            hello["received"] = received_up_to(connection, device, text(message["outbox"], "outbox", MAX_NAME_CHARS))
        return hello | {"assigned": assigned(device)}


def _checked(raw: Json, device: Device, now_s: int) -> Event:
    event = parse_event(raw)
    if event.time_s > now_s + MAX_AHEAD_S:
        raise ProtocolError("the time lies more than a day in the future")
    if isinstance(event, SharingEvent) and device.user_id is None:
        raise ProtocolError("a kiosk has nothing to share")
    return event


def _as_text(raw: Json) -> str:
    try:
        return json.dumps(raw)
    except RecursionError:
        return "(nested too deeply to show)"
