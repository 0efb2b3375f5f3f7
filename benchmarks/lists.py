"""A list on a device, beside a careful NumPy version with paretoset, on one thread. The data is synthetic.

PocketRec runs its whole default model with limits, skyline marks and reasons, from another position each time. The peer
computes 64 factors, distance and two sparse signals, then the top ten and the skyline.
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
import psutil
from paretoset import paretoset
from threadpoolctl import threadpool_limits

from benchmarks.figures import Figure, medians_s, whole_process
from benchmarks.training import write_town
from pocketrec_agent import Recommender
from pocketrec_server.importing.rows import files_in
from tests.support.fleet import Agent, Server, wait_until

#: Events, people and items.
TOWNS = ((100_000, 500, 2000), (1_000_000, 5000, 100_000), (200_000, 1000, 1_000_000))
ROUNDS, IN_A_ROUND = 9, 21
RNG = np.random.default_rng(1)


def positions():
    return itertools.cycle(np.c_[RNG.normal(60.17, 0.05, 997), RNG.normal(24.94, 0.1, 997)].tolist())


def device(folder, size):
    """An agent with the release of a town, for the person with the median number of events."""
    write_town(folder, *size)
    server, agent = Server(folder / "server"), Agent(folder / "agent")
    for kind, path in files_in(folder).items():
        server("import", kind, path)
    whole_process(*server.command("train", "--repeats"))
    by_activity = pl.read_csv(folder / "events.csv")["user"].value_counts().sort("count", "user")["user"]
    server("pack", "--user", by_activity[len(by_activity) // 2], folder / "pack")
    agent("install", folder / "pack")
    return agent


def numpy_peer(items):
    factors, (north, east) = RNG.standard_normal((items, 64), "f") / 8, RNG.standard_normal((2, items), "f") / 100
    (own, own_weight), (voted, votes) = ((RNG.integers(items, size=n), RNG.random(n, "f")) for n in (200, 500))
    people = itertools.cycle(RNG.standard_normal((IN_A_ROUND, 64), "f"))

    def one_list():
        match, others = factors @ next(people), np.zeros(items, "f")
        match[own] += own_weight
        others[voted] = votes
        closeness = -np.log(north * north + east * east + 1e-10)
        top = np.argpartition(match + others + closeness, -10)[-10:]
        return top, paretoset(np.column_stack([match, others, closeness]), sense=["max"] * 3)

    return one_list


def in_python(agent, items):
    at, peer = positions(), numpy_peer(items)
    with Recommender(agent.folder) as recommender, threadpool_limits(1):

        def one_list():
            return recommender.recommend(at=next(at))

        def after_feedback():
            return recommender.feedback(str(RNG.integers(items)), at=next(at)), one_list()

        def median_ms(action):
            return 1000 * medians_s(IN_A_ROUND, action)[0]

        rounds = [(median_ms(one_list), median_ms(peer)) for _ in range(ROUNDS)]
        ours, theirs = np.median(rounds, axis=0)
        goal = {"under": theirs + 0.3} if items < 100_000 else {"faster": 4}
        yield Figure(f"A list, {items:,} items", ours, "ms", "NumPy", theirs, **goal)
        both, alone = np.median([(median_ms(after_feedback), median_ms(one_list)) for _ in range(3)], axis=0)
        yield Figure("  feedback and the next list", both, "ms", "one list", alone, within=3)
        for work, action in {
            "tilted, within 2 km": lambda: recommender.recommend(at=next(at), radius_km=2, tilt={"habit": 0.5}),
            "a search": lambda: recommender.search("tag3", at=next(at)),
            "the trade-offs of all items": lambda: recommender.tradeoffs(at=next(at)),
        }.items():
            yield Figure(f"  {work}", 1000 * medians_s(5, action)[0], "ms")


def as_a_process(agent):
    floor_s, whole_s = medians_s(
        11,
        lambda: whole_process(sys.executable, "-c", "import onnxruntime", ORT_DISABLE_TELEMETRY="1"),
        lambda: whole_process(*agent.command("recommend", "--at", "60.17,24.94")),
    )
    return Figure("  as a whole process", 1000 * whole_s, "ms", "importing onnxruntime", 1000 * floor_s, within=2.5)


def in_memory(folder):
    script = f"""
import psutil, random, pocketrec_agent
with pocketrec_agent.Recommender({str(folder)!r}) as recommender:
    for item in range(100):
        recommender.feedback(str(item))
        recommender.recommend(at=(random.gauss(60.17, 0.05), random.gauss(24.94, 0.1)))
    print(psutil.Process().memory_info().rss)
"""
    used = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True).stdout
    return Figure("  a process with a Recommender, steady", int(used) / 1e6, "MB", under=150)


def through_the_page(agent):
    """The service and its page's process, after lists and feedback. In their sum, what they share counts once."""
    # A device has no pandas, which sqlite-utils imports wherever it can.
    (agent.folder / "pandas.py").write_text("raise ImportError")
    with patch.dict(os.environ, PYTHONPATH=str(agent.folder)):
        agent.start()
    try:
        wait_until((agent.folder / "page.json").exists)
        entrance, at = json.loads((agent.folder / "page.json").read_text()), positions()

        def call(route, **body):
            with closing(HTTPConnection("127.0.0.1", entrance["port"])) as connection:
                headers = {"Authorization": f"Bearer {entrance['token']}"}
                connection.request("POST", f"/api/{route}", json.dumps(body), headers)
                answer = connection.getresponse()
                assert answer.status == 200, answer.read()
                answer.read()

        for item in range(100):
            call("feedback", item=str(item))
            call("recommend", at=next(at))
        yield Figure("  through the page's API", 1000 * medians_s(99, lambda: call("recommend", at=next(at)))[0], "ms")
        service = psutil.Process(agent.process.pid)
        own, page = service.memory_full_info(), service.children()[0].memory_info()
        yield Figure("  the service, steady", own.rss / 1e6, "MB", under=150)
        yield Figure("  its page's process, in steady use", page.rss / 1e6, "MB", under=150)
        yield Figure("  the two together", (own.uss + page.rss) / 1e6, "MB", under=150)
        yield Figure("  the two, less mapped files", sum(of.rss - of.shared for of in (own, page)) / 1e6, "MB")
    finally:
        agent.kill()


def figures(_folders):
    for size in TOWNS:
        with tempfile.TemporaryDirectory() as folder:
            agent, items = device(Path(folder), size), size[-1]
            yield from in_python(agent, items)
            yield as_a_process(agent)
            if items == 100_000:
                yield in_memory(agent.folder)
                yield from through_the_page(agent)
