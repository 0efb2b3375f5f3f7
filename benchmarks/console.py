"""How long each page of the console takes with many synthetic events and devices.

Run from the checkout: python -m benchmarks.console [EVENTS]

A time is that of the whole answer, through Flask's test client. To keep the run short, the release is trained on the
whole catalogue and the first thousandth of the events. "figures" is how long a page's summary took to arrive.
"""

import json
import random
import sqlite3
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import polars as pl

from benchmarks.importing import seconds, write_events
from pocketrec_server.store.results import count_results
from tests.support.console import Visitor
from tests.support.server_cli import Operator

DEVICES = 5000
SAMPLES_PER_DEVICE = 40
ROUNDS = 7
PAGES = """
    / /devices /devices?q=4999 /devices?page=90 /devices/map /devices/d7 /quarantine /invite
    /catalogue /catalogue?q=nothing+matches /catalogue?state=withheld /catalogue/7 /catalogue/new /upload
    /people /people?q=u99 /people/7 /context /context?in.weather=rain&rows=device&columns=location /context/apps
    /models /models/evaluations /models/patterns /releases /preview /preview?device=d7&at=60.2,24.9&why_not=i9
    /results /results?by=device /results?by=release /results?by=device&item=i7 /settings /settings/log
"""


def import_data(server, folder, events):
    draw, people = random.Random(0), events // 50
    write_events(folder / "events.csv", events)
    kinds = {"action": ["choose", "view", "like"], "device": ["phone", "kiosk", "laptop"], "interest": list("abcdefgh")}
    context = {
        name: pl.Series(values).sample(events, with_replacement=True, seed=at)
        for at, (name, values) in enumerate(kinds.items())
    }
    pl.read_csv(folder / "events.csv").drop("rating").with_columns(**context).write_csv(folder / "events.csv")
    items = (
        f"i{i},Place {i},kind {i % 20},{draw.gauss(60.2, 0.05):.5f},{draw.gauss(24.9, 0.1):.5f},{i % 30}"
        for i in range(events // 20 + 1)
    )
    server.load("items", "item,title,category,lat,lon,price\n" + "\n".join(items))
    server.load("events", pl.read_csv(folder / "events.csv", n_rows=events // 1000).write_csv())
    server("train")
    server("import", "events", folder / "events.csv")
    edges = (f"u{user},u{draw.randrange(people)}" for user in range(people) for _ in range(3))
    server.load("trust", "user,trusted\n" + "\n".join(edges))


def add_fleet(server, store, events, now_s):
    draw = random.Random(1)
    status = json.dumps({"queued": 3, "clock_error_s": 1, "padding": "x" * 500})
    readings = {
        "location": lambda: {"lat": draw.gauss(60.2, 0.05), "lon": draw.gauss(24.9, 0.1)},
        "apps": lambda: {"classes": {"real-time": {"active": 1, "kbps": draw.random() * 900, "delay_ms": 20}}},
    }
    with closing(sqlite3.connect(server.folder / server.database)) as database, database:
        database.executemany(
            'INSERT INTO devices (id, user_id, name, "group", certificate, enrolled_s, last_seen_s, status, '
            "running_release) VALUES (?, ?, ?, ?, ?, 0, ?, ?, 1)",
            (
                (f"d{i}", i % (events // 50) + 1, f"Kiosk {i}", f"group {i % 10}", "x" * 700, now_s - i, status)
                for i in range(DEVICES)
            ),
        )
        database.executemany(
            "INSERT INTO samples (device_id, time_s, sensor, value) VALUES (?, ?, ?, ?)",
            (
                (f"d{i % DEVICES}", now_s, sensor, json.dumps(read()))
                for i in range(DEVICES * SAMPLES_PER_DEVICE // len(readings))
                for sensor, read in readings.items()
            ),
        )
    with store.write() as connection:
        for i in range(DEVICES):
            shown = dict.fromkeys([7, *draw.sample(range(events // 20), 40)], 5)
            count_results(connection, f"d{i}", 1, shown, {7: 1})


def main(folder, events):
    server, now_s = Operator(folder / "server"), int(time.time())
    with server.store() as store:
        if not server.rows("SELECT 1 FROM devices"):
            import_data(server, folder, events)
            add_fleet(server, store, events, now_s)
        visitor = Visitor(server, store, now_s)
        visitor.log_in()
        print(f"{events:,} events, {DEVICES:,} devices\n{'first':>8} {'median':>8} {'figures':>8}")
        for path in PAGES.split():
            first_s = seconds(visitor.get, path)
            # A page that waits for a summary has answered already. It is timed again with the summary in place.
            figures_s = seconds(visitor.settled, path)
            page = visitor.get(path)
            assert page.status_code == 200 and "notice bad" not in page.text, path
            median_s = statistics.median(seconds(visitor.get, path) for _ in range(ROUNDS))
            print(f"{1000 * first_s:5.0f} ms {1000 * median_s:5.0f} ms {figures_s:6.0f} s  {path}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if len(sys.argv) > 1 else 5_000_000)
