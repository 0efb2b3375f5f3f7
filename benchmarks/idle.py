"""What the agent's service costs while nothing happens: connected, with a small catalogue and every sensor on.

python -m benchmarks.idle [SECONDS]

It runs in namespaces of its own, so the app sensor sees the server's processes and no others.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from tests.support.cafes import import_and_train
from tests.support.fleet import Agent, Server, wait_until
from tests.support.traffic import in_namespaces

SETTLE_S = 20


def measure(folder, seconds):
    server = import_and_train(Server(folder / "server")).start()
    agent = Agent(folder / "agent").join(server, "u1")
    (agent.folder / "agent.toml").write_text('[sensing]\nlocation = "fixed:60.17,24.94"\n')
    try:
        agent.start()
        wait_until(lambda: agent.status["release"])
        time.sleep(SETTLE_S)
        process = psutil.Process(agent.process.pid)
        cpu_s, written = sum(process.cpu_times()[:4]), process.io_counters().write_bytes
        time.sleep(seconds)
        print(f"processor  {(sum(process.cpu_times()[:4]) - cpu_s) / seconds:.3%} of a core, over {seconds:g} s")
        print(f"memory     {process.memory_info().rss / 1e6:.0f} MB resident")
        print(f"written    {(process.io_counters().write_bytes - written) / seconds * 3.6:.0f} kB an hour")
    finally:
        agent.kill()
        server.kill()


if __name__ == "__main__":
    if os.getpid() != 1:
        sys.exit(subprocess.call(in_namespaces(sys.executable, "-m", "benchmarks.idle", *sys.argv[1:])))
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch), float(sys.argv[1]) if sys.argv[1:] else 600)
