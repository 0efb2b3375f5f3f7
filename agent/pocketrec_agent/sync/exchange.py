"""One connection's conversation with the server."""

import logging
import secrets
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from typing import Any, Self

from pocketrec_agent.assigned import save_assigned
from pocketrec_agent.clock import Stamp
from pocketrec_agent.identity import Identity
from pocketrec_agent.releases.installed import Installed
from pocketrec_agent.settings import Settings
from pocketrec_agent.status import health
from pocketrec_agent.store.impressions import queue_shown
from pocketrec_agent.store.journal import Journal
from pocketrec_agent.store.outbox import CLOCK_TOLERANCE_S, Outbox
from pocketrec_agent.sync.downloads import Offer, take_offer
from pocketrec_agent.sync.https import Https
from pocketrec_agent.sync.meter import Meter
from pocketrec_shared.errors import PocketRecError, ReleaseError
from pocketrec_shared.ranking.query import MAX_TIME_S
from pocketrec_shared.sync import messages, topics
from pocketrec_shared.sync.connection import Connection
from pocketrec_shared.sync.errors import LinkError, ProtocolError, RefusedError
from pocketrec_shared.sync.events import MAX_SEQ, Json, data, whole

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    """What a full sync came to. With an `error`, events may still have gone."""

    sent: int = 0
    new_release: bool = False
    error: str | None = None


def _not_installed(error: Exception) -> Outcome:
    outcome = Outcome(error=f"the new release was not installed: {error}")
    logger.warning("%s", outcome.error)
    return outcome


class Exchange:
    """`extra_status` gives what the heartbeat should tell besides the device's health."""

    def __init__(
        self,
        settings: Settings,
        identity: Identity,
        outbox: Outbox,
        meter: Meter,
        extra_status: Callable[[], Mapping[str, Any]] = dict,
    ) -> None:
        self._settings, self._device, self._outbox, self._meter = settings, identity.device, outbox, meter
        self._extra_status = extra_status
        self._version = version("pocketrec")
        self._timeout_s = settings.sync.timeout_s
        self._clock_error_s: int | None = None
        self._heartbeat_due_s = 0.0
        #: The release that the server last named, and the last that was tried.
        self._announced: object = None
        self._tried: object = None
        #: The last release that was installed or found bad. It is not fetched again until this is cleared.
        self.settled: object = None
        self._https = Https.of(settings, identity)
        listening, tls = [topics.down(self._device), topics.EVERYONE], self._https.tls
        self._connection = Connection(identity.host, identity.mqtt_port, tls, self._device, listening, self._timeout_s)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._meter.forget()
        self._connection.close()

    def sync(self) -> Outcome:
        """Learns the time, sends all that is queued, and takes the release on offer."""
        self._heartbeat()
        queue_shown(self._outbox)
        sent = self._send_queued()
        outcome = self._take_release()
        sent += self._send_queued()
        self._heartbeat()
        self._outbox.database.set("synced_s", int(time.time()))
        return replace(outcome, sent=sent)

    def attend(self, wait_s: float) -> None:
        """Listens for up to `wait_s`, and then does whatever is due."""
        self._receive(wait_s)
        self._send_queued()
        heartbeat_due = time.monotonic() >= self._heartbeat_due_s
        if heartbeat_due:
            self._heartbeat()
            queue_shown(self._outbox)
        if self._announced != self.settled and (heartbeat_due or self._announced != self._tried):
            queue_shown(self._outbox)  # The server books what it gets on the release that it last heard of.
            self._send_queued()
            self._take_release()
            self._heartbeat()

    def _heartbeat(self) -> None:
        database, nonce = self._outbox.database, secrets.token_hex(4)
        status = health(self._settings, database)
        try:
            status = data(status | dict(self._extra_status()))
        except ProtocolError as error:  # The server would refuse it, and no event would ever follow.
            status["faults"] = {"heartbeat": str(error)}
        status |= {"version": self._version, "clock_error_s": self._clock_error_s, "link": asdict(self._meter.link())}
        status |= {"boot": Stamp.now().boot, "release_failed": database.get("release_failed")}
        began_s = time.monotonic()
        heartbeat = {"nonce": nonce, "outbox": database.get("outbox"), "status": status}
        self._publish(topics.STATUS, payload := messages.encode(heartbeat))
        answer = self._await_answer(topics.STATUS, payload, {"nonce": nonce})
        now, busy_s = Stamp.now(), whole(answer, "busy_us", 0, 2**53) / 1e6
        self._meter.round_trip(max(0.0, time.monotonic() - began_s - busy_s))
        true_now = replace(now, time_s=whole(answer, "time", 0, MAX_TIME_S))
        self._outbox.learn_time(true_now)
        self._outbox.rewind(whole(answer, "received", 0, MAX_SEQ))
        self._clock_error_s = round(now.time_s - true_now.time_s)
        if abs(self._clock_error_s - database.get("clock_error_s", 0)) > CLOCK_TOLERANCE_S:
            database.set("clock_error_s", self._clock_error_s)
        save_assigned(self._settings.data_dir, answer.get("assigned"))
        self._heartbeat_due_s = time.monotonic() + self._settings.sync.heartbeat_s

    def _send_queued(self) -> int:
        """While the server stores a batch, the one before it is struck off and the one after it is made."""
        sent = 0
        while ready := self._ready_batch(0):
            self._publish(topics.EVENTS, ready[1])
            while ready:
                batch, payload = ready
                ready = self._ready_batch(batch.last)
                self._await_answer(topics.EVENTS, payload, batch.acknowledgement())
                if ready:
                    self._publish(topics.EVENTS, ready[1])
                self._outbox.acknowledge(batch, time.time())
                sent += len(batch.events)
        return sent

    def _ready_batch(self, after: int) -> tuple[messages.Batch, bytes] | None:
        batch = self._outbox.next_batch(after)
        return (batch, batch.encode()) if batch else None

    def _take_release(self) -> Outcome:
        """A failure here never holds up events. A bad release is left alone, and any other failure is tried again."""
        announced, data_dir = self._announced, self._settings.data_dir
        self._tried = announced
        if announced is None or announced == self.settled:
            return Outcome()
        try:
            outcome = self._install(announced)
            self.settled = announced
        except (PocketRecError, OSError) as error:
            outcome = _not_installed(error)
        self._outbox.database.set("release_error", outcome.error)
        if outcome.new_release:
            logger.info("a new release is in use")
            Journal(self._outbox).expire(Installed(data_dir).profile_meta().get("included", {}), time.time())
        return outcome

    def _install(self, announced: object) -> Outcome:
        """A release that fails its test is reported at once. The server may then offer an earlier one."""
        database, outcome = self._outbox.database, Outcome()
        failed: list[Offer] = []
        while (offer := Offer.fetch(self._https)) not in failed:
            try:
                changed = take_offer(self._settings.data_dir, offer, self._https, self._meter)
                if not failed:
                    database.set("release_failed", None)
                return replace(outcome, new_release=changed)
            except RefusedError:
                if Offer.fetch(self._https) == offer:
                    raise
                continue  # The release was replaced meanwhile, and the server has deleted a part of it.
            except ReleaseError as error:
                outcome = _not_installed(error)
            failed.append(offer)
            database.set("release_error", outcome.error)
            database.set("release_failed", {**offer.versions, "offer": announced})
            self._heartbeat()
        return outcome

    def _publish(self, channel: str, payload: bytes) -> None:
        self._connection.publish(topics.up(self._device, channel), payload)

    def _await_answer(self, channel: str, payload: bytes, expected: Json) -> Json:
        """The answer that has the expected fields. `payload` is published again where the server asks for that."""
        deadline_s = time.monotonic() + self._timeout_s
        while (message := self._receive(deadline_s - time.monotonic())) is not None:
            if expected.items() <= message.items():
                return message
            if "retry_s" in message:
                time.sleep(whole(message, "retry_s", 0, 60))
                self._publish(channel, payload)
                deadline_s = time.monotonic() + self._timeout_s
            elif message.get("type") == "refused":
                raise RefusedError(f"the server refused a message: {message.get('reason')}")
        raise LinkError(f"the server did not answer within {self._timeout_s:g} s")

    def _receive(self, wait_s: float) -> Json | None:
        if (received := self._connection.receive(wait_s)) is None:
            return None
        message = messages.decode(bytes(received.payload))
        self._announced = message.get("release", self._announced)
        if message.get("type") == "edited":
            self._heartbeat_due_s = 0.0
        return message
