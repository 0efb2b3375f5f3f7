"""What the agent costs: a list as a whole process, feedback and the next list, and an idle service.

Run from the checkout: python -m benchmarks.agent [IDLE_SECONDS]

The catalogue is tiny and synthetic, so these are the fixed costs. Where pandas is installed, as for development,
sqlite-utils imports it, and the service's memory is larger than on a device.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from pocketrec_agent import Recommender
from tests.support.cafes import HERE, import_and_train
from tests.support.fleet import Agent, Server, wait_until


def medians_ms(repeats, *actions):
    """The actions take turns, so that a busy machine slows them alike."""
    times = [[] for _ in actions]
    for _ in range(repeats):
        for action, taken in zip(actions, times, strict=True):
            began = time.perf_counter()
            action()
            taken.append(1000 * (time.perf_counter() - began))
    return [statistics.median(taken) for taken in times]


def process(folder, *command):
    """With compiled bytecode, as after an install."""
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "1"}
    environment |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(Path(folder) / "bytecode")}
    return lambda: subprocess.run(command, env=environment, check=True, capture_output=True)


def idle(agent, seconds):
    agent.start("--location", "fixed:60.17,24.94")
    wait_until(lambda: agent.status["connected"])
    service = psutil.Process(agent.process.pid)
    time.sleep(15)  # The first readings.
    before = sum(service.cpu_times()[:4])
    time.sleep(seconds)
    share = (sum(service.cpu_times()[:4]) - before) / seconds
    print(f"idle service: {share:.2%} of a core, {service.memory_info().rss / 1e6:.0f} MB")


def main(idle_s=120.0):
    with tempfile.TemporaryDirectory() as folder:
        server, agent = import_and_train(Server(Path(folder) / "server")), Agent(Path(folder) / "agent")
        try:
            agent.join(server.start(), "u0")("sync")
            floor, whole = medians_ms(
                15,
                process(folder, sys.executable, "-c", "import onnxruntime"),
                process(folder, *agent.command("recommend")),
            )
            print(f"recommend as a process: {whole:.0f} ms, {whole / floor:.2f} times importing onnxruntime")
            with Recommender(agent.folder) as recommender:
                listed, both, _ = medians_ms(
                    200,
                    lambda: recommender.recommend(at=HERE),
                    lambda: (recommender.feedback("i1", at=HERE), recommender.recommend(at=HERE)),
                    lambda: (recommender.undo(), recommender.recommend(at=HERE)),
                )
            print(f"a list: {listed:.2f} ms; feedback and the next list: {both:.2f} ms, {both / listed:.1f} times")
            idle(agent, float(idle_s))
        finally:
            agent.kill()
            server.kill()


if __name__ == "__main__":
    main(*sys.argv[1:])
