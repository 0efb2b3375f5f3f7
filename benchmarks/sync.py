"""Ingest over MQTT against a paho subscriber that commits each event, on the same broker and disk.

Run from the checkout: python -m benchmarks.sync

Ours is timed from a full outbox to the last acknowledgement, so it includes the device's work, validation and both
sides' commits. The peer validates and acknowledges nothing.
"""

import json
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from pocketrec_agent.clock import Stamp
from pocketrec_agent.identity import Identity
from pocketrec_agent.store.database import Database
from pocketrec_agent.store.outbox import Outbox
from pocketrec_server.fleet.authority import Authority
from pocketrec_server.messaging.broker import EmbeddedBroker
from pocketrec_server.settings import Settings
from pocketrec_server.store.database import Store
from pocketrec_shared.sync import topics
from pocketrec_shared.sync.connection import Connection
from pocketrec_shared.sync.events import sample_body
from pocketrec_shared.sync.messages import Batch
from pocketrec_shared.sync.tls import client_context
from tests.support.fleet import Agent, Server

EVENTS, PEER_EVENTS = 100_000, 5_000
OWNTRACKS_BYTES = 251


def positions(count):
    """A synthetic drive, rounded as by default."""
    draw, lat, lon = random.Random(0), 60.17, 24.94
    for _ in range(count):
        lat, lon = lat + draw.uniform(-0.004, 0.004), lon + draw.uniform(-0.008, 0.008)
        reading = {"lat": round(lat, 3), "lon": round(lon, 3), "accuracy_m": draw.randint(100, 130)}
        yield sample_body("location", reading | {"place": "street", "activity": "driving"}, 7200)


def choices(count):
    draw = random.Random(0)
    for position in positions(count):
        at = {name: position["data"][name] for name in ("lat", "lon")}
        chosen = {"kind": "feedback", "offset": 7200, "item": f"item{draw.randrange(2000)}", "action": "choose"}
        yield chosen | at | {"context": {"place": "street", "activity": "driving"}}


def ours(agent, bodies):
    with Database(agent.folder) as database:
        Outbox(database, 10 * EVENTS).add([(Stamp.now(), body) for body in bodies])
    began = time.perf_counter()
    agent("sync")
    return EVENTS / (time.perf_counter() - began)


def peer(server_folder, agent):
    authority = Authority(server_folder)
    with Store(Settings(server_folder)) as store:
        broker = EmbeddedBroker(store, authority, "127.0.0.1", 0)
        broker.start()
        database = sqlite3.connect(server_folder / "peer.db")
        database.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE e (seq, kind, data)")
        tls = authority.own_client_context()
        with Connection("127.0.0.1", broker.port, tls, topics.SERVER, [topics.FROM_DEVICES], 20) as subscriber:
            command = [sys.executable, "-m", __spec__.name, agent.folder, str(broker.port)]
            with subprocess.Popen(command, stdin=subprocess.PIPE):
                for count in range(PEER_EVENTS):
                    event = json.loads(subscriber.receive(60).payload)
                    if count == 0:
                        began = time.perf_counter()
                    with database:
                        database.execute("INSERT INTO e VALUES (?, ?, ?)", (count, event["kind"], json.dumps(event)))
                rate = PEER_EVENTS / (time.perf_counter() - began)
        broker.stop()
    return rate


def publish_singly(folder, port):
    identity = Identity.load(folder)
    tls = client_context(identity.authority_pem, identity.credentials(folder))
    with Connection("127.0.0.1", port, tls, identity.device, [topics.EVERYONE], 20) as connection:
        for body in positions(PEER_EVENTS):
            connection.publish(topics.up(identity.device, topics.EVENTS), json.dumps(body).encode())
        connection.receive(1)
        sys.stdin.read()


def main():
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder) / "server").start()
        try:
            agent = Agent(Path(folder) / "agent").join(server, "ann")
            rates = {"positions": ours(agent, positions(EVENTS)), "feedback": ours(agent, choices(EVENTS))}
        finally:
            server.kill()
        peer_rate = peer(server.folder, agent)
    print(f"peer: {peer_rate:,.0f} events/s")
    for kind, rate in rates.items():
        print(f"{kind}: {rate:,.0f} events/s, {rate / peer_rate:.1f} times the peer")
    first = int(time.time() * 1000)  # A default batch: a fix each 30 s, for 300 s.
    events = [{"seq": first + n, "time": first // 1000 + 30 * n} | body for n, body in enumerate(positions(10))]
    size = len(Batch("5f1c9a7e03b2d648", first, first + 9, events).encode()) / len(events)
    print(f"a moving position: {size:.0f} bytes, {size / OWNTRACKS_BYTES:.2f} of OwnTracks' {OWNTRACKS_BYTES}")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        publish_singly(Path(sys.argv[1]), int(sys.argv[2]))
    else:
        main()
