"""One list from `Recommender.recommend`, beside a careful NumPy version with paretoset, on one thread.

    python -m benchmarks.lists [ITEMS...]

The data is synthetic. PocketRec runs its whole default model with limits, skyline marks and reasons. The peer computes
64 factors, distance and two sparse signals, then the top ten and the skyline.
"""

import argparse
import itertools
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from paretoset import paretoset
from threadpoolctl import threadpool_limits

from benchmarks.agent import medians_ms
from pocketrec_agent import Recommender
from pocketrec_server.importing.datasets import read_dataset
from pocketrec_server.learning.export.catalogue import build_catalogue
from pocketrec_server.learning.training import TrainSettings, train
from pocketrec_shared.cli.tables import echo_table
from pocketrec_shared.release.bundle import write_bundle

START_S, DAYS = 1_767_225_600, 200


def city(items, users=500, events_each=200):
    """People who choose popular places near home, and go back to them."""
    rng = np.random.default_rng(0)
    lat, lon = np.sort(rng.normal(60.17, 0.05, items)), rng.normal(24.94, 0.1, items)
    user = np.repeat(np.arange(users), events_each)
    step = rng.zipf(1.3, len(user)) * np.where(user % 2, 1, 7) + user % 10 * (items // 10)
    item = np.where(rng.random(len(user)) < 0.3, rng.zipf(1.1, len(user)) * 7919, step) % items
    before = np.roll(item, 1)
    times = START_S + np.sort(rng.integers(DAYS * 86_400, size=(users, events_each))).ravel()
    words = rng.zipf(1.5, (items, 3)) % 500
    return read_dataset(
        {"user": user, "item": item, "time": times, "lat": lat[before], "lon": lon[before]},
        {
            "item": np.arange(items),
            "category": [f"kind {number}" for number in words[:, 0] % 30],
            "tags": [f"tag{first}|tag{second}" for _, first, second in words],
            "lat": lat,
            "lon": lon,
        },
        {"user": np.arange(users), "trusted": (np.arange(users) + 10) % users},
    )


def numpy_peer(items):
    rng = np.random.default_rng(0)
    factors, (north, east) = rng.standard_normal((items, 64), "f") / 8, rng.standard_normal((2, items), "f")
    sparse = [(rng.integers(items, size=size), rng.random(size, "f")) for size in (200, 500)]
    people = itertools.cycle(rng.standard_normal((50, 64), "f"))

    def one_list():
        criteria = np.zeros((3, items), "f")
        np.matmul(factors, next(people), out=criteria[0])
        for row, (where, weights) in zip(criteria, sparse, strict=False):
            row[where] += weights
        criteria[2] = -np.log(north * north + east * east + 1e-6)
        return np.argpartition(criteria.sum(axis=0), -10)[-10:], paretoset(criteria.T, sense=["max"] * 3)

    one_list()
    return one_list


def measure(items):
    data = city(items)
    trained = train(data, TrainSettings(repeats=True), lambda step, share: None)
    parts = [part.shipped() for part in (trained.model, build_catalogue(data, START_S), trained.profile(0))]
    rng = np.random.default_rng(1)
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        write_bundle(Path(folder) / "pack", *parts)
        agent = [Path(sys.executable).with_name("pocketrec-agent"), "--data", folder]
        subprocess.run([*agent, "install", Path(folder) / "pack"], check=True, capture_output=True)
        with Recommender(folder) as recommender:

            def one_list():
                return recommender.recommend(at=(rng.normal(60.17, 0.03), rng.normal(24.94, 0.06)))

            peer = numpy_peer(items)
            rounds = [medians_ms(20, one_list) + medians_ms(20, peer) for _ in range(7)]
            ours, theirs = np.median(rounds, axis=0)
            (learning,) = medians_ms(30, lambda: (recommender.feedback(str(rng.integers(items))), one_list()))
    size = len(parts[0]) / (items * 64 * 4)
    return f"{items:,}", f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}", f"{learning / ours:.1f}", f"{size:.0%}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("items", type=int, nargs="*", default=[2000, 100_000, 1_000_000])
    header = ("items", "ms", "peer, ms", "times as fast", "feedback and list, in lists", "model / float32 factors")
    for items in parser.parse_args().items:
        echo_table(header, [measure(items)])
