"""Ingest over MQTT against a paho subscriber that commits each event, and how much travels each way."""

import json
import random
import shutil
import socket
import sqlite3
import statistics
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from benchmarks.figures import Figure, NoDataError
from pocketrec_agent.clock import Stamp
from pocketrec_agent.store.database import Database
from pocketrec_agent.store.outbox import Outbox
from pocketrec_server.jobs.publishing import publish_catalogue
from pocketrec_server.store import catalogue, releases
from pocketrec_shared.release.delta import make_delta
from pocketrec_shared.release.part import Part
from pocketrec_shared.sync.events import sample_body
from pocketrec_shared.sync.messages import Batch
from tests.support.cafes import HERE, import_and_train
from tests.support.fleet import Agent, Server, free_ports, wait_until
from tests.support.server_cli import Operator

EVENTS, PEER_EVENTS, ROUNDS = 100_000, 5_000, 3
#: On a slow disk the peer stops early.
PEER_S = 5
OWNTRACKS_BYTES = 251
PLACES = 24_000
HOURS = ("Mo-Fr 08:00-17:00", "Mo-Su 10:00-22:00", "Tu-Su 11:00-18:00", "")


def positions(count):
    """A synthetic drive, rounded as by default."""
    draw, (lat, lon) = random.Random(0), HERE
    for _ in range(count):
        lat, lon = lat + draw.uniform(-0.004, 0.004), lon + draw.uniform(-0.008, 0.008)
        reading = {"lat": round(lat, 3), "lon": round(lon, 3), "accuracy_m": draw.randint(100, 130)}
        yield sample_body("location", reading | {"place": "street", "activity": "driving"}, 7200)


def choices(count):
    draw = random.Random(0)
    for position in positions(count):
        at = {name: position["data"][name] for name in ("lat", "lon")}
        chosen = {"kind": "feedback", "offset": 7200, "item": f"item{draw.randrange(2000)}", "action": "choose"}
        context = {"place": "street", "activity": "driving", "interest": draw.choice(["food", "fuel", "sights"])}
        yield chosen | at | {"context": context}


def ours_us(server, folder, bodies, table):
    """From a full outbox to the last acknowledgement, so with the device's work and both sides' commits."""
    agent = Agent(folder).join(server, folder.name)
    with Database(agent.folder) as database:
        Outbox(database, 10 * EVENTS).add([(Stamp.now(), body) for body in bodies])
    began = time.perf_counter()
    agent("sync")
    taken_s = time.perf_counter() - began
    assert server.rows(f"SELECT count(*) FROM {table} WHERE device_id = ?", agent.device) == [(EVENTS,)]
    return 1e6 * taken_s / EVENTS


def peer_us(port, path, bodies):
    """Every message waits at the broker before the clock starts. Nothing is checked, and nothing acknowledged."""
    subscriber, stored_s, subscribed = Client(CallbackAPIVersion.VERSION2), [], []
    with closing(sqlite3.connect(path)) as database:
        database.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE events (kind, body)")

        def commit(_client, _data, message):
            with database:
                row = json.loads(message.payload)["kind"], message.payload
                database.execute("INSERT INTO events VALUES (?, ?)", row)
            stored_s.append(time.perf_counter())

        subscriber.on_message, subscriber.on_subscribe = commit, lambda *_: subscribed.append(True)
        subscriber.connect("127.0.0.1", port)
        subscriber.subscribe("events")
        while not subscribed:
            subscriber.loop()
        publisher = Client(CallbackAPIVersion.VERSION2)
        publisher.connect("127.0.0.1", port)
        for body in bodies:
            publisher.publish("events", json.dumps(body))
        while publisher.want_write():
            publisher.loop()
        until_s = time.perf_counter() + PEER_S
        while len(stored_s) < PEER_EVENTS and time.perf_counter() < until_s:
            subscriber.loop()
        for client in (publisher, subscriber):
            client.disconnect()
    return 1e6 * (stored_s[-1] - stored_s[0]) / (len(stored_s) - 1)


@contextmanager
def plain_mosquitto(folder):
    if not (program := shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")):
        raise NoDataError("the peer needs Mosquitto")
    [port], settings = free_ports(1), folder / "mosquitto.conf"
    settings.write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\nmax_queued_messages 0\nlog_dest none\n")

    def listens():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen([program, "-c", settings]) as broker:
        try:
            wait_until(listens)
            yield port
        finally:
            broker.terminate()


def ingest(folder):
    with plain_mosquitto(folder) as port:
        server = Server(folder / "server").start()
        try:
            for made, table in ((positions, "samples"), (choices, "events")):
                rounds = [
                    (
                        ours_us(server, folder / f"{table}-{turn}", made(EVENTS), table),
                        peer_us(port, folder / f"{table}-{turn}.db", made(PEER_EVENTS)),
                    )
                    for turn in range(ROUNDS)
                ]
                ours, theirs = map(statistics.median, zip(*rounds, strict=True))
                yield Figure(f"ingest of {made.__name__}, an event", ours, "µs", "paho", theirs, faster=10)
        finally:
            server.kill()


def position_bytes():
    """In a default batch: a fix each 30 s, for 300 s."""
    first = int(time.time() * 1000)
    events = [body | {"seq": first + n, "time": first // 1000 + 30 * n} for n, body in enumerate(positions(10))]
    size = len(Batch("5f1c9a7e03b2d648", first, first + 9, events).encode()) / len(events)
    return Figure("a moving position", size, "bytes", "OwnTracks", OWNTRACKS_BYTES, faster=5)


def places():
    draw = random.Random(0)
    words = ["".join(draw.choices("aeioulnrstkm", k=draw.randint(4, 9))) for _ in range(PLACES // 2)]
    yield "item,title,lat,lon,price,opening_hours"
    for number in range(PLACES):
        at = f"{HERE[0] + draw.gauss(0, 0.01):.5f},{HERE[1] + draw.gauss(0, 0.02):.5f}"
        yield f"p{number},{' '.join(draw.choices(words, k=3))},{at},{draw.randint(2, 40)},{draw.choice(HOURS)}"


def catalogue_updates(server, store):
    def newest():
        with store.read() as connection:
            return releases.shipped_common_parts(connection, releases.current_release(connection))[1]

    def close():
        with store.write() as connection:
            catalogue.close_item(connection, 100, 0, 2**32)
        publish_catalogue(store, int(time.time()))

    edits = {
        "close a place": close,
        "change a price": lambda: server.load("items", "item,price\np7,12.5"),
        "rename a place": lambda: server.load("items", "item,title\np9,Quite another name"),
        "add a place": lambda: server.load("items", f"item,title,lat,lon\nnew,Corner bakery,{HERE[0]},{HERE[1]}"),
        "opening hours, three days on": lambda: publish_catalogue(store, int(time.time()) + 3 * 86_400),
    }
    server.load("items", "\n".join(places()))
    for work, edit in edits.items():
        old = Part.from_shipped(newest())
        edit()
        delta = make_delta(old, Part.from_shipped(whole := newest()))
        yield Figure(f"update: {work}", len(delta) / 1000, "kB", "the whole catalogue", len(whole) / 1000)


def figures(_folders):
    with tempfile.TemporaryDirectory() as scratch:
        yield from ingest(Path(scratch))
        yield position_bytes()
        server = import_and_train(Operator(Path(scratch) / "trained"))
        with server.store() as store:
            yield from catalogue_updates(server, store)
