"""The five rules that every broker must keep.

To hold another broker to them, add a context manager to `BROKERS`. It starts it on loopback and gives its port.
"""

import time
from contextlib import ExitStack, closing, contextmanager

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from pocketrec_server.fleet.authority import Authority
from pocketrec_server.messaging.broker import EmbeddedBroker
from pocketrec_server.settings import Settings
from pocketrec_server.store import devices
from pocketrec_server.store.database import Store
from pocketrec_shared.sync import topics
from pocketrec_shared.sync.messages import MAX_PACKET_BYTES
from pocketrec_shared.sync.tls import client_context
from tests.support.engines import Mosquitto
from tests.support.fleet import free_ports, wait_until


@contextmanager
def embedded(store, authority):
    broker = EmbeddedBroker(store, authority, "127.0.0.1", 0)
    broker.start()
    yield broker.port
    broker.stop()


@contextmanager
def mosquitto(store, authority):
    with closing(Mosquitto(store.data_dir, free_ports(1)[0]).start()) as broker:
        yield broker.port


BROKERS = {"embedded": embedded, "mosquitto": mosquitto}


class Peer:
    """A plain MQTT client that notes what happens to it."""

    def __init__(self, port, tls, client_id, will=None):
        self.accepted, self.lost, self.messages, self._answers = False, False, [], 0
        self.client = client = Client(CallbackAPIVersion.VERSION2, client_id, reconnect_on_failure=False)
        client.on_connect = lambda _c, _d, _f, code, _p: setattr(self, "accepted", not code.is_failure)
        client.on_subscribe = lambda *_: setattr(self, "_answers", self._answers + 1)
        client.on_message = lambda _c, _d, message: self.messages.append((message.topic, message.payload))
        client.tls_set_context(tls)
        if will:
            client.will_set(will, b"will", retain=True)
        try:
            client.connect("127.0.0.1", port)
        except OSError:
            self.lost = True
        self.run_until(lambda: self.accepted or self.lost)

    def run_until(self, condition):
        def step():
            self.lost = self.lost or self.client.loop(0.02) != 0
            return condition()

        wait_until(step, 20)

    def subscribe(self, *filters):
        for topic in filters:
            before = self._answers
            self.client.subscribe(topic)
            self.run_until(lambda before=before: self._answers > before)
        return self

    def publish(self, topic, payload, retain=False):
        sending = self.client.publish(topic, payload, qos=1, retain=retain)
        self.run_until(lambda: self.lost or sending.is_published())

    def received_before(self, marker):
        """A broker keeps order, so what has not come before the marker is not coming."""
        self.run_until(lambda: any(payload == marker for _, payload in self.messages))
        return [message for message in self.messages if message[1] != marker]

    def drop(self):
        if sock := self.client.socket():
            sock.close()


class Fleet:
    def __init__(self, folder, store, authority, port, stack):
        self.folder, self.store, self.authority, self.port = folder, store, authority, port
        self.stack = stack
        self.server = self.connect(authority.own_client_context(), topics.SERVER).subscribe(topics.FROM_DEVICES)

    def enrol(self, device, authority=None):
        key = ec.generate_private_key(ec.SECP256R1())
        certificate = (authority or self.authority).issue(device, key.public_key())
        with self.store.write() as connection:
            devices.add_device(connection, devices.Invite("", None, None, 0, None), device, certificate, 0)
        form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        (self.folder / device).write_bytes(key.private_bytes(*form) + certificate.encode())
        return client_context(self.authority.certificate_pem, self.folder / device)

    def connect(self, tls, client_id, will=None):
        peer = Peer(self.port, tls, client_id, will)
        self.stack.callback(peer.drop)
        return peer

    def still_hears(self, peer, device):
        marker = str(time.monotonic()).encode()
        self.server.publish(topics.down(device), marker)
        peer.run_until(lambda: peer.lost or (topics.down(device), marker) in peer.messages)
        return not peer.lost


@pytest.fixture(params=BROKERS)
def fleet(request, tmp_path):
    with ExitStack() as stack:
        store, authority = stack.enter_context(Store(Settings(tmp_path))), Authority(tmp_path)
        yield Fleet(tmp_path, store, authority, stack.enter_context(BROKERS[request.param](store, authority)), stack)


def test_no_connection_without_a_certificate_of_this_server(fleet, tmp_path):
    assert fleet.connect(fleet.enrol("aa"), "aa").accepted
    for client_id in ("aa", topics.SERVER, ""):
        assert not fleet.connect(client_context(fleet.authority.certificate_pem), client_id).accepted
    (tmp_path / "other").mkdir()
    assert not fleet.connect(fleet.enrol("bb", Authority(tmp_path / "other")), "bb").accepted


def test_a_certificate_works_only_under_its_own_id_and_disturbs_no_owner(fleet):
    owner = fleet.connect(fleet.enrol("aa"), "aa").subscribe(topics.down("aa"))
    tls = fleet.enrol("bb")
    for client_id in ("aa", topics.SERVER):
        other = fleet.connect(tls, client_id)
        if other.accepted:  # A broker may put the certificate's id in place of the one named.
            other.publish(topics.up("aa", topics.EVENTS), b"as another")
    assert fleet.still_hears(owner, "aa")
    owner.publish(topics.up("aa", topics.EVENTS), b"marker")
    assert fleet.server.received_before(b"marker") == []


def test_a_device_reads_no_others_topics(fleet):
    fleet.server.publish(topics.down("aa"), b"retained", retain=True)
    writer, reader = fleet.connect(fleet.enrol("aa"), "aa"), fleet.connect(fleet.enrol("bb"), "bb")
    reader.subscribe(topics.down("bb"), topics.down("aa"), topics.up("aa", topics.EVENTS))
    reader.subscribe("#", "+/+/+", "pocketrec/down/+", "pocketrec/#", topics.FROM_DEVICES, "$SYS/#")
    writer.publish(topics.up("aa", topics.EVENTS), b"private")
    assert fleet.server.received_before(b"private") == []
    fleet.server.publish(topics.down("aa"), b"private")
    fleet.server.publish(topics.down("bb"), b"marker")
    assert reader.received_before(b"marker") == []


@pytest.mark.parametrize("topic", [topics.up("aa", topics.EVENTS), topics.down("aa"), topics.EVERYONE])
def test_a_device_writes_no_others_topics(fleet, topic):
    owner_tls, tls = fleet.enrol("aa"), fleet.enrol("bb")
    owner = fleet.connect(owner_tls, "aa").subscribe(topics.down("aa"), topics.EVERYONE)
    fleet.connect(tls, "bb", will=topic).drop()
    writer = fleet.connect(tls, "bb")
    writer.publish(topic, b"direct")
    writer.publish(topic, b"retained", retain=True)
    writer.publish(topics.up("bb", topics.EVENTS), b"marker")
    assert fleet.server.received_before(b"marker") == []
    owner.subscribe(topics.down("aa"), topics.EVERYONE)  # Subscribing again would bring what was retained.
    fleet.server.publish(topics.down("aa"), b"marker")
    assert owner.received_before(b"marker") == []


def test_a_revoked_device_is_cut_off_with_its_open_connection(fleet):
    tls = fleet.enrol("aa")
    revoked = fleet.connect(tls, "aa").subscribe(topics.down("aa"))
    bystander = fleet.connect(fleet.enrol("bb"), "bb").subscribe(topics.down("bb"))
    assert fleet.still_hears(revoked, "aa")
    with fleet.store.write() as connection:
        devices.revoke(connection, "aa", 1)
    revoked.run_until(lambda: revoked.lost)
    assert not fleet.connect(tls, "aa").accepted
    assert fleet.still_hears(bystander, "bb")


def test_an_oversized_packet_is_refused(fleet):
    tls, topic, large = fleet.enrol("aa"), topics.up("aa", topics.EVENTS), bytes(MAX_PACKET_BYTES - 1000)
    sender = fleet.connect(tls, "aa")
    sender.publish(topic, bytes(MAX_PACKET_BYTES + 1))
    assert sender.lost
    fleet.connect(tls, "aa").publish(topic, large)
    assert fleet.server.received_before(large) == []


def test_a_device_that_returns_replaces_its_own_dead_connection(fleet):
    tls = fleet.enrol("aa")
    old = fleet.connect(tls, "aa").subscribe(topics.down("aa"))
    new = fleet.connect(tls, "aa").subscribe(topics.down("aa"))
    old.run_until(lambda: old.lost)
    assert fleet.still_hears(new, "aa")
