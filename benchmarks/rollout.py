"""How small a catalogue update is, and how quick the API is with a large fleet. All data is synthetic.

Run from the checkout: python -m benchmarks.rollout [ITEMS]
"""

import itertools
import json
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.importing import seconds
from pocketrec_server.jobs.publishing import publish_catalogue
from pocketrec_server.store import catalogue, releases, results
from pocketrec_server.web.api.app import create_api
from pocketrec_shared.release.delta import apply_delta, make_delta
from pocketrec_shared.release.part import Part
from tests.support.cafes import HERE, import_and_train
from tests.support.server_cli import Operator

DEVICES = 5000
HOURS = ("Mo-Fr 08:00-17:00", "Mo-Su 10:00-22:00", "Tu-Su 11:00-18:00", "")


def places(count):
    draw = random.Random(0)
    words = ["".join(draw.choices("aeioulnrstkm", k=draw.randint(4, 9))) for _ in range(count // 2)]
    yield "item,title,lat,lon,price,opening_hours"
    for number in range(count):
        at = f"{HERE[0] + draw.gauss(0, 0.01):.5f},{HERE[1] + draw.gauss(0, 0.02):.5f}"
        yield f"p{number},{' '.join(draw.choices(words, k=3))},{at},{draw.randint(2, 40)},{draw.choice(HOURS)}"


def updates(server, store):
    def newest():
        with store.read() as connection:
            return releases.shipped_common_parts(connection, releases.current_release(connection))[1]

    def close():
        with store.write() as connection:
            catalogue.close_item(connection, 100, 0, 2**32)
        print(f"building and testing the catalogue: {seconds(publish_catalogue, store, int(time.time())):.1f} s")

    edits = {
        "close a place": close,
        "change a price": lambda: server.load("items", "item,price\np7,12.5"),
        "rename a place": lambda: server.load("items", "item,title\np9,Quite another name"),
        "add a place": lambda: server.load("items", f"item,title,lat,lon\nnew,Corner bakery,{HERE[0]},{HERE[1]}"),
        "opening hours, three days on": lambda: publish_catalogue(store, int(time.time()) + 3 * 86_400),
    }
    for name, edit in edits.items():
        old = Part.from_shipped(newest())
        edit()
        new = Part.from_shipped(whole := newest())
        began_s = time.perf_counter()
        delta = make_delta(old, new)
        made_s, applied_s = time.perf_counter() - began_s, seconds(apply_delta, old, delta)
        print(f"{name}: {len(delta):,} of {len(whole):,} bytes, made in {made_s:.2f} s, applied in {applied_s:.2f} s")


def requests(server, store, items):
    server.rows(
        "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?) "
        "INSERT INTO devices (id, certificate, enrolled_s, last_seen_s, status) SELECT i, ?, 0, ? - i, ? FROM n",
        *(DEVICES, "x" * 700, int(time.time()), json.dumps({"padding": "x" * 500})),
    )
    draw = random.Random(0)
    with store.write() as connection:
        for device in range(1, DEVICES + 1):
            results.count_results(connection, str(device), 1, dict.fromkeys(draw.sample(range(items), 20), 3), {})
    server("train", "--share", 0.5)
    headers = {"Authorization": f"Bearer {server('tokens', 'create', 'benchmark', '--admin').stdout.strip()}"}
    client, times = create_api(store).test_client(), itertools.count(1_770_000_000)

    def ask(path, body):
        answer = client.post(path, headers=headers, json=body()) if body else client.get(path, headers=headers)
        assert answer.status_code == 200, answer.text

    def events(count):
        return lambda: {"events": [{"user": "new", "item": "i1", "time": next(times)} for _ in range(count)]}

    for path, body, note in (
        *((f"/v1/{path}", None, "") for path in ("devices?search=49", "releases", "results", "results?by=device")),
        ("/metrics", None, ""),
        ("/v1/recommendations", lambda: {"user": "u1", "at": HERE}, ""),
        ("/v1/events", events(1), ", one"),
        ("/v1/events", events(1000), ", a thousand"),
    ):
        print(f"{path}{note}: {1000 * statistics.median(seconds(ask, path, body) for _ in range(9)):.1f} ms")


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 24_000
    with tempfile.TemporaryDirectory() as scratch:
        operator = import_and_train(Operator(Path(scratch) / "server"))
        operator.load("items", "\n".join(places(count)))
        with operator.store() as opened:
            updates(operator, opened)
            requests(operator, opened, count)
