"""Many synthetic devices in one process, each with its own certificate and connection. It dials loopback alone.

paho cannot hold over a thousand sockets in a process, so the four MQTT packets that a device needs are written here.
"""

import random
import resource
import selectors
import socket
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from pocketrec_agent.settings import SyncSettings
from pocketrec_server.fleet.authority import Authority
from pocketrec_server.settings import load_settings
from pocketrec_server.store import schema
from pocketrec_server.store.database import Store
from pocketrec_server.store.names import ensure_items, ensure_users
from pocketrec_shared.sync import messages, topics
from pocketrec_shared.sync.events import sample_body
from pocketrec_shared.sync.messages import Batch
from pocketrec_shared.sync.tls import client_context

MAX_DEVICES, MAX_SECONDS = 10_000, 600
ITEMS, SAMPLES_PER_BATCH = 2000, 10
#: An agent's default: a message that is not answered within this is lost, and would be sent again.
TIMEOUT_S = SyncSettings.timeout_s
#: What an agent sends with its default settings: messages a second, and the share of batches among them.
MESSAGES_PER_S = 1 / SyncSettings.flush_s + 1 / SyncSettings.heartbeat_s
BATCH_SHARE = 1 / SyncSettings.flush_s / MESSAGES_PER_S
CONNECT, CONNACK, PUBLISH, SUBSCRIBE, SUBACK = 0x10, 0x20, 0x30, 0x82, 0x90


def _text(text):
    return len(text).to_bytes(2) + text.encode()


def _packet(kind, body):
    length, size = bytearray(), len(body)
    while size > 127:
        length.append(size & 127 | 128)
        size >>= 7
    return bytes([kind, *length, size]) + body


class Device:
    def __init__(self, name, tls, port):
        self.name, self.seq, self._unread = name, 0, b""
        self.socket = tls.wrap_socket(socket.create_connection(("127.0.0.1", port), TIMEOUT_S))
        self.socket.sendall(_packet(CONNECT, _text("MQTT") + b"\x04\x02\x00\x00" + _text(name)))
        assert self._next_packet() == (CONNACK, b"\0\0"), "the broker refused a device"
        wanted = b"".join(_text(topic) + b"\0" for topic in (topics.down(name), topics.EVERYONE))
        self.socket.sendall(_packet(SUBSCRIBE, b"\0\1" + wanted))
        while self._next_packet()[0] != SUBACK:
            pass
        self.socket.setblocking(False)

    def publish(self, channel, payload):
        self.socket.sendall(_packet(PUBLISH, _text(topics.up(self.name, channel)) + payload))

    def received(self):
        with suppress(ssl.SSLWantReadError):
            while True:
                body = self._next_packet()[1]
                yield messages.decode(body[2 + int.from_bytes(body[:2]) :])

    def _next_packet(self):
        while True:
            size = 0
            for end, byte in enumerate(self._unread[1:5], 2):
                size |= (byte & 127) << 7 * (end - 2)
                if byte < 128:
                    if len(self._unread) < end + size:
                        break
                    packet, self._unread = self._unread[: end + size], self._unread[end + size :]
                    return packet[0], packet[end:]
            if not (chunk := self.socket.recv(65536)):
                raise ConnectionResetError(f"the broker closed the connection of {self.name}")
            self._unread += chunk


@dataclass
class Traffic:
    batches: int = 0
    heartbeats: int = 0
    #: For each answer, the time since its message was due to go. A simulator that runs late thus hides nothing.
    waits_s: list = field(default_factory=list)

    @property
    def unanswered(self):
        return self.batches + self.heartbeats - len(self.waits_s)


class Simulator:
    """Enrols and connects the devices, on a `tests.support.fleet.Server` whose broker is running."""

    def __init__(self, server, count):
        if not 1 <= count <= MAX_DEVICES:
            raise ValueError(f"from 1 to {MAX_DEVICES:,} devices can be simulated")
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, count + 256), hard))
        self._server, self._draw, self._authority = server, random.Random(0), Authority(server.folder)
        self._files = server.folder.with_suffix(".devices")
        self._files.mkdir(mode=0o700)
        names = self._enrol(count)
        with ThreadPoolExecutor(4) as pool:
            self.devices = list(pool.map(self._connect, names))
        self._selector = selectors.DefaultSelector()
        for device in self.devices:
            self._selector.register(device.socket, selectors.EVENT_READ, device)

    def run(self, seconds, *, messages_each=1, batch_share=BATCH_SHARE):
        """Messages go at random moments, whether or not earlier ones were answered. None is sent twice."""
        if not 0 < seconds <= MAX_SECONDS:
            raise ValueError(f"a run takes up to {MAX_SECONDS} seconds")
        draw = self._draw
        moments = [
            (draw.uniform(0, seconds), device, self._batch if draw.random() < batch_share else self._heartbeat)
            for device in self.devices * messages_each
        ]
        moments.sort(key=lambda moment: -moment[0])
        traffic, waiting, began_s = Traffic(), {}, time.monotonic()
        while (moments or waiting) and (now_s := time.monotonic() - began_s) < seconds + TIMEOUT_S:
            if moments and moments[-1][0] <= now_s:
                due_s, device, send = moments.pop()
                waiting[device, send(device, traffic)] = began_s + due_s
            for ready, _ in self._selector.select(moments[-1][0] - now_s if moments else 0.1):
                for answer in ready.data.received():
                    if due_s := waiting.pop((ready.data, answer.get("last", answer.get("nonce"))), None):
                        traffic.waits_s.append(time.monotonic() - due_s)
        return traffic

    def lost_and_doubled(self):
        """Events that were sent and are not in the database, and those that are there too often."""
        lost = doubled = 0
        for table, each in (("events", 1), ("samples", SAMPLES_PER_BATCH)):
            stored = dict(self._server.rows(f"SELECT device_id, count(*) FROM {table} GROUP BY device_id"))
            for device in self.devices:
                surplus = stored.get(device.name, 0) - device.seq // (SAMPLES_PER_BATCH + 1) * each
                lost, doubled = lost + max(0, -surplus), doubled + max(0, surplus)
        return lost, doubled

    def close(self):
        self._selector.close()
        for device in self.devices:
            device.socket.close()

    def _enrol(self, count):
        names, key = [f"{number:016x}" for number in range(count)], ec.generate_private_key(ec.SECP256R1())
        form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        with Store(load_settings(self._server.folder, {})) as store, store.write() as connection:
            ensure_items(connection, (f"item{number}" for number in range(ITEMS)), withheld=False)
            owners, rows = ensure_users(connection, names), []
            for name in names:
                certificate = self._authority.issue(name, key.public_key())
                (self._files / name).write_bytes(key.private_bytes(*form) + certificate.encode())
                rows.append({"id": name, "user_id": owners[name], "certificate": certificate, "enrolled_s": 0})
            connection.execute(schema.devices.insert(), rows)
        return names

    def _connect(self, name):
        return Device(name, client_context(self._authority.certificate_pem, self._files / name), self._server.mqtt_port)

    def _batch(self, device, traffic):
        """Five minutes of a device on the move, and one choice."""
        draw, first = self._draw, device.seq + 1
        spots = [{"lat": round(draw.uniform(60, 61), 3), "lon": 24.94} for _ in range(SAMPLES_PER_BATCH)]
        context = {"place": "street", "activity": "walking"}
        bodies = [sample_body("location", spot | context | {"accuracy_m": 110}, 7200) for spot in spots]
        choice = {"kind": "feedback", "offset": 7200, "item": f"item{draw.randrange(ITEMS)}", "action": "choose"}
        bodies.append(choice | spots[-1] | {"context": context})
        events = [{"seq": seq, "time": int(time.time())} | body for seq, body in enumerate(bodies, first)]
        device.seq += len(events)
        device.publish(topics.EVENTS, Batch(device.name, first, device.seq, events).encode())
        traffic.batches += 1
        return device.seq

    def _heartbeat(self, device, traffic):
        traffic.heartbeats += 1
        status = {"queued": 0, "boot": device.name, "clock_error_s": 0, "release": {"model": "0" * 64}}
        message = {"nonce": f"n{traffic.heartbeats}", "outbox": device.name, "status": status}
        device.publish(topics.STATUS, messages.encode(message))
        return message["nonce"]
