"""One MQTT connection, driven by the thread that uses it. Whoever loses it makes a new one."""

import ssl
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Self

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from pocketrec_shared.sync.errors import NOT_ACCEPTED, HungUpError, LinkError, RefusedError

_KEEPALIVE_S = 150


class Connection:
    """Everything goes at QoS 0: the broker keeps no state, and the server's own acknowledgement makes delivery sure."""

    def __init__(
        self, host: str, port: int, tls: ssl.SSLContext, client_id: str, topics: Sequence[str], timeout_s: float
    ) -> None:
        self._address = f"{host}:{port}"
        self._messages: deque[MQTTMessage] = deque()
        self._answers: list[ReasonCode] = []
        self._client = client = Client(CallbackAPIVersion.VERSION2, client_id, reconnect_on_failure=False)
        client.on_connect = lambda _client, _data, _flags, code, _properties: self._answers.append(code)
        client.on_subscribe = lambda _client, _data, _id, codes, _properties: self._answers.extend(codes)
        client.on_message = lambda _client, _data, message: self._messages.append(message)
        client.connect_timeout = timeout_s
        client.tls_set_context(tls)
        try:
            client.connect(host, port, _KEEPALIVE_S)
        except (OSError, ValueError) as error:
            kind = HungUpError if isinstance(error, ssl.SSLError) else LinkError
            raise kind(f"cannot reach the broker at {self._address}: {error}") from error
        try:
            self._await_answers(1, timeout_s)
            client.subscribe([(topic, 0) for topic in topics])
            self._await_answers(1 + len(topics), timeout_s)
        except BaseException:
            self.close()
            raise

    def publish(self, topic: str, payload: bytes) -> None:
        self._check(self._client.publish(topic, payload).rc)

    def receive(self, timeout_s: float) -> MQTTMessage | None:
        """The next message, or None after the timeout. Waiting here also keeps the connection alive."""
        return self._messages.popleft() if self._run_until(lambda: bool(self._messages), timeout_s) else None

    def close(self) -> None:
        self._client.disconnect()
        if sock := self._client.socket():
            sock.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _await_answers(self, count: int, timeout_s: float) -> None:
        try:
            if not self._run_until(lambda: len(self._answers) >= count, timeout_s):
                raise LinkError(f"the broker at {self._address} does not answer")
        finally:
            if any(answer.is_failure for answer in self._answers):
                raise RefusedError(NOT_ACCEPTED)

    def _run_until(self, done: Callable[[], bool], timeout_s: float) -> bool:
        deadline = time.monotonic() + timeout_s
        while not done():
            if (left_s := deadline - time.monotonic()) <= 0:
                return False
            self._check(self._client.loop(left_s))
        return True

    def _check(self, code: MQTTErrorCode) -> None:
        if code != MQTTErrorCode.MQTT_ERR_SUCCESS:
            kind = LinkError if self._answers else HungUpError
            raise kind(f"the connection to the broker at {self._address} was lost")
