"""Synthetic events, and a server that holds many of them with a large fleet."""

import json
import random
import sqlite3
import time
from contextlib import closing

import numpy as np
import polars as pl

from pocketrec_server.store.policy import Policy, set_policy
from pocketrec_server.store.results import count_results
from tests.support.server_cli import Operator

DEVICES = 5000
EVENTS_PER_PERSON, EVENTS_PER_ITEM = 50, 20
_SAMPLES_PER_DEVICE = 40
_TRAINED_EVENTS = 5000


def rated_events(rows):
    draw = np.random.default_rng(0)
    times = np.sort(draw.integers(1_600_000_000, 1_700_000_000, rows))
    return pl.DataFrame(
        {
            "user": "u" + pl.Series(draw.integers(0, rows // EVENTS_PER_PERSON, rows)).cast(pl.String),
            "item": "i" + pl.Series(draw.zipf(1.2, rows) % (rows // EVENTS_PER_ITEM)).cast(pl.String),
            "rating": draw.integers(1, 6, rows),
            "time": pl.from_epoch(pl.Series(times)).dt.to_string("%FT%TZ"),
            "lat": draw.normal(60.2, 0.05, rows).round(5),
            "lon": draw.normal(24.9, 0.1, rows).round(5),
            "weather": pl.Series(["sun", "rain", "snow"]).sample(rows, with_replacement=True, seed=0),
        }
    )


def large_server(folder, rows):
    """To keep the run short, its release is trained on the whole catalogue but only the first few thousand events."""
    server, draw, people = Operator(folder), random.Random(0), rows // EVENTS_PER_PERSON
    kinds = {"action": ["choose", "view", "like"], "device": ["phone", "kiosk", "laptop"], "interest": list("abcdefgh")}
    context = {
        name: pl.Series(values).sample(rows, with_replacement=True, seed=seed)
        for seed, (name, values) in enumerate(kinds.items(), 1)
    }
    events = rated_events(rows).drop("rating").with_columns(**context)
    items = (
        f"i{i},Place {i},kind {i % 20},{draw.gauss(60.2, 0.05):.5f},{draw.gauss(24.9, 0.1):.5f},{i % 30}"
        for i in range(rows // EVENTS_PER_ITEM)
    )
    server.load("items", "item,title,category,lat,lon,price\n" + "\n".join(items))
    server.load("events", events[:_TRAINED_EVENTS].write_csv())
    server("train")
    server.load("events", events[_TRAINED_EVENTS:].write_csv())
    edges = (f"u{user},u{draw.randrange(people)}" for user in range(people) for _ in range(3))
    server.load("trust", "user,trusted\n" + "\n".join(edges))
    _add_devices(server, people, draw)
    with server.store() as store, store.write() as connection:
        for i in range(DEVICES):
            shown = dict.fromkeys([7, *draw.sample(range(rows // EVENTS_PER_ITEM), 40)], 5)
            count_results(connection, f"d{i}", 1, shown, {7: 1})
        set_policy(connection, Policy(automatic=False))
    return server


def _add_devices(server, people, draw):
    now_s, status = int(time.time()), json.dumps({"queued": 3, "clock_error_s": 1, "padding": "x" * 500})
    readings = {
        "location": lambda: {"lat": draw.gauss(60.2, 0.05), "lon": draw.gauss(24.9, 0.1)},
        "apps": lambda: {"classes": {"real-time": {"active": 1, "kbps": draw.random() * 900, "delay_ms": 20}}},
    }
    with closing(sqlite3.connect(server.folder / server.database)) as database, database:
        database.executemany(
            'INSERT INTO devices (id, user_id, name, "group", certificate, enrolled_s, last_seen_s, status, '
            "running_release) VALUES (?, ?, ?, ?, ?, 0, ?, ?, 1)",
            (
                (f"d{i}", i % people + 1, f"Kiosk {i}", f"group {i % 10}", "x" * 700, now_s - i, status)
                for i in range(DEVICES)
            ),
        )
        database.executemany(
            "INSERT INTO samples (device_id, time_s, sensor, value) VALUES (?, ?, ?, ?)",
            (
                (f"d{i % DEVICES}", now_s, sensor, json.dumps(read()))
                for i in range(DEVICES * _SAMPLES_PER_DEVICE // len(readings))
                for sensor, read in readings.items()
            ),
        )
