"""`train` as a whole process: beside myFM, with nothing compiled yet, and as the data grows."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from benchmarks.figures import Figure, find
from pocketrec_server.importing.rows import files_in
from pocketrec_shared.release.bundle import read_bundle
from pocketrec_shared.release.part import Part

START_S, DAYS = 1_735_689_600, 365
TASTES = 50
#: On these ratings myFM is both quicker and more accurate with it than with 32.
PEER_RANK = 10
TURNS = 5
ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS", "POLARS_MAX_THREADS"), "1")
#: Events, people and items.
SMALL, MEDIUM, LARGE = (20_000, 500, 2000), (1_000_000, 10_000, 10_000), (10_000_000, 100_000, 100_000)
#: A model's item factors: those of taste and context, and those of any rating predictor.
FACTORS = ("factor_level", "rating_factors")
TASTE = 64


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mb: float
    profiles_s: float
    model_kb: float
    factors_kb: float
    taste_kb: float

    def size(self, data):
        work = f"The model file, {data}"
        yield Figure(work, self.model_kb, "kB", "its item factors as float32", self.factors_kb, within=0.6)
        yield Figure("  against those of taste alone", 100 * self.model_kb / self.taste_kb, "%")


def write_town(folder, events, users, items):
    """Synthetic check-ins. People differ in how much they do, have a taste and habits, and follow the crowd."""
    rng = np.random.default_rng(0)
    lat, lon = rng.normal(60.17, 0.05, items).round(5), rng.normal(24.94, 0.1, items).round(5)
    activity = rng.lognormal(0, 1, users)
    user = np.sort(rng.choice(users, events, p=activity / activity.sum()))
    # The chance of the n-th most popular item falls as 1 / (n + 10).
    rank = (10 * (items / 10 + 1) ** rng.random(events) - 10).astype(int)
    item = np.where(rng.random(events) < 0.7, rank + user % TASTES * (items // TASTES), rank * 7919) % items
    earlier = np.maximum(np.arange(events) - rng.geometric(0.05, events), 0)
    item = np.where((rng.random(events) < 0.4) & (user[earlier] == user), item[earlier], item)
    time_s = START_S + np.sort(user * DAYS * 86_400 + rng.integers(DAYS * 86_400, size=events)) % (DAYS * 86_400)
    before, words = np.roll(item, 1), rng.zipf(1.5, (3, items)) % 500
    tables = {
        "items": pl.DataFrame(
            {
                "item": np.arange(items),
                "category": [f"kind {word % 30}" for word in words[0]],
                "tags": [f"tag{first}|tag{second}" for first, second in zip(*words[1:], strict=True)],
                "lat": lat,
                "lon": lon,
            }
        ),
        "events": pl.DataFrame(
            {"user": user, "item": item, "time": time_s, "lat": lat[before], "lon": lon[before]}
        ).sort("time"),
        "trust": pl.DataFrame({"user": np.arange(users), "trusted": (np.arange(users) + TASTES) % users}),
    }
    for kind, table in tables.items():
        table.write_csv(folder / f"{kind}.csv")


def train(files, **environment):
    """Imports a folder's files into a new server, and measures its first `train`."""
    with tempfile.TemporaryDirectory() as data:
        server = [sys.executable, "-m", "pocketrec_server.cli", "--data", data]
        for kind, path in files_in(files).items():
            subprocess.run([*server, "import", kind, path], check=True, capture_output=True)
        began, environment = time.perf_counter(), os.environ | environment
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen([*server, "train"], env=environment, **pipes) as process:
            step_s = {line.strip().partition("% ")[2] or line: time.perf_counter() for line in process.stderr}
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        assert not status, list(step_s)
        subprocess.run([*server, "pack", "--kiosk", f"{data}/pack"], check=True, capture_output=True)
        model = read_bundle(Path(data, "pack"))[0]["model"]
    arrays = Part.from_shipped(model).arrays
    factors, taste = sum(arrays[name].size for name in FACTORS if name in arrays), arrays[FACTORS[0]][:, :TASTE].size
    profiles_s = step_s["testing the release"] - step_s["making profiles"]
    return Run(seconds, usage.ru_maxrss / 1000, profiles_s, len(model) / 1000, factors * 4 / 1000, taste * 4 / 1000)


def train_town(size, **environment):
    with tempfile.TemporaryDirectory() as folder:
        # A command's peak memory is never reported as less than its parent's, so this process stays small.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as own_process:
            own_process.submit(write_town, Path(folder), *size).result()
        return train(Path(folder), **environment)


def growth(what, before, after):
    yield Figure(f"Ten times the {what}: time", after.seconds, "s", "before", before.seconds, within=12)
    yield Figure(f"Ten times the {what}: memory", after.peak_mb, "MB", "before", before.peak_mb, within=12)


def synthetic_figures(**environment):
    small, medium, large = (train_town(size, **environment) for size in (SMALL, MEDIUM, LARGE))
    yield Figure("All of train, 20,000 events", small.seconds, "s")
    grown = [train_town(size.tolist(), **environment) for size in SMALL * (1 + 9 * np.eye(3, dtype=int))]
    for what, run in zip(("events", "people", "items"), grown, strict=True):
        yield from growth(what, small, run)
    yield from growth("events, people and items", medium, large)
    yield Figure("10 million events, 100,000 items: memory", large.peak_mb, "MB", under=6000)
    yield Figure("Making and storing 100,000 profiles", large.profiles_s, "s")
    yield from small.size("2,000 items, 20,000 events")
    yield from grown[0].size("2,000 items, 200,000 events")
    yield from large.size("100,000 items, 10 million events")


def beside_myfm(folder, **environment):
    from benchmarks.ratings import peer, read_task  # Large, so only after memory has been measured.

    task = read_task(folder)
    with threadpool_limits(1):
        turns = [(train(folder, **environment).seconds, peer(*task, PEER_RANK)[1]) for _ in range(TURNS)]
    ours, theirs = np.median(turns, axis=0)
    return Figure("All of train, ml100k, one thread", ours, "s", "myFM's fit", theirs, within=1)


def figures(folders):
    ratings, *others = (find(folders, name) for name in ("ml100k", "gowalla", "lastfm"))
    with tempfile.TemporaryDirectory() as cache:
        first = train(ratings, NUMBA_CACHE_DIR=cache, **ONE_THREAD)
        yield Figure("All of train, ml100k, one thread, nothing compiled yet", first.seconds, "s")
        yield from first.size("ml100k")
        for folder in others:
            run = train(folder, NUMBA_CACHE_DIR=cache)
            yield Figure(f"All of train, {folder.name}", run.seconds, "s")
            yield from run.size(folder.name)
        yield from synthetic_figures(NUMBA_CACHE_DIR=cache)
        yield beside_myfm(ratings, NUMBA_CACHE_DIR=cache, **ONE_THREAD)
