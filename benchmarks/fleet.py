"""A simulated fleet against a real server on loopback: 5,000 devices on Mosquitto and PostgreSQL, and 500 without.

Run from the checkout: python -m benchmarks.fleet

It prints the table of docs/production.md, and fails if anything was lost or 1% of the answers took over a second.
"""

import argparse
import sys
import tempfile
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import numpy as np
import psutil

from pocketrec_agent.settings import SyncSettings
from tests.support.engines import OutsideServer, Postgres
from tests.support.fleet import Server
from tests.support.simulator import MAX_DEVICES, MESSAGES_PER_S, SAMPLES_PER_BATCH, Simulator

MILLION = 1_000_000


def cpu_s(pids):
    """Of these processes and their children."""
    total = 0.0
    for process in map(psutil.Process, pids):
        total += sum(process.cpu_times()[2:4])
        for member in (process, *process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += sum(member.cpu_times()[:2])
    return total


def measure(server, parts, count, seconds, stored_bytes):
    """`parts` has the process ids of the broker, of ingest and of the database, where they are apart."""
    broker = psutil.Process(parts.get("broker", parts["ingest"])[0])
    empty_bytes = broker.memory_info().rss
    with closing(Simulator(server, count)) as fleet:
        kilobytes = (broker.memory_info().rss - empty_bytes) / count / 1000
        before, bytes_before = {name: cpu_s(pids) for name, pids in parts.items()}, stored_bytes()
        traffic = fleet.run(seconds)
        sent = traffic.batches + traffic.heartbeats
        answered = max(1, len(traffic.waits_s))
        cpu_ms = {name: (cpu_s(pids) - before[name]) / answered * 1000 for name, pids in parts.items()}
        lost, doubled = fleet.lost_and_doubled()
    events = traffic.batches * (SAMPLES_PER_BATCH + 1)
    event_bytes = (stored_bytes() - bytes_before) / max(1, events - lost)
    median_ms, slow_ms = np.percentile(traffic.waits_s or [np.inf], [50, 99]) * 1000
    figures = {
        "Connected devices": f"{count:,}",
        "Messages a second": f"{sent / seconds:.0f}",
        "That, over the default rate of so many agents": f"{sent / seconds / count / MESSAGES_PER_S:.1f} times",
        "Events: sent, not stored, doubled": f"{events:,}, {lost}, {doubled}",
        "Messages with no answer": f"{traffic.unanswered}",
        "Answer: median, 99th percentile": f"{median_ms:,.0f} ms, {slow_ms:,.0f} ms",
        "Broker's memory for a device": f"{kilobytes:.0f} kB",
        **{f"Processor time for a message: {name}": f"{time_ms:.2f} ms" for name, time_ms in cpu_ms.items()},
        "Stored for an event": f"{event_bytes:.0f} bytes",
    }
    if "broker" in parts:
        rate, daily = MILLION * MESSAGES_PER_S, MILLION * 86_400 / SyncSettings.flush_s * (SAMPLES_PER_BATCH + 1)
        figures["**A million devices**: the brokers' memory"] = f"{kilobytes * MILLION / 1e6:.0f} GB"
        figures |= {f"Busy cores: {name}": f"{rate * time_ms / 1000:.0f}" for name, time_ms in cpu_ms.items()}
        figures["Stored in a day, if all move all day"] = f"{daily * event_bytes / 1e9:,.0f} GB"
    return figures, not (lost or doubled or traffic.unanswered) and slow_ms <= 1000


def outside(folder, count, seconds, workers):
    with ExitStack() as stack:
        postgres = stack.enter_context(closing(Postgres(durable=True).start()))
        server = stack.enter_context(closing(OutsideServer(folder / "outside", postgres.new_database())))
        parts = {"broker": [server.mosquitto.start().broker.pid]}
        parts["ingest"] = [process.pid for process in server.start_parts(*["ingest"] * workers)]
        parts["database"] = [postgres.process.pid]
        size = "SELECT pg_total_relation_size('events') + pg_total_relation_size('samples')"
        return measure(server, parts, count, seconds, lambda: server.rows(size)[0][0])


def embedded(folder, count, seconds):
    server = Server(folder / "embedded")
    try:
        parts = {"ingest": [server.start().process.pid]}
        size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return measure(server, parts, count, seconds, lambda: server.rows(size)[0][0])
    finally:
        server.kill()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--devices", type=int, default=5000, help=f"on Mosquitto, up to {MAX_DEVICES}")
    parser.add_argument("--workers", type=int, default=2, choices=range(1, 17), metavar="N", help="of ingest")
    parser.add_argument("--seconds", type=float, default=45, help="in which each device sends one message")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        large, large_held = outside(Path(folder), options.devices, options.seconds, options.workers)
        small, small_held = embedded(Path(folder), max(1, options.devices // 10), options.seconds / 3)
    print(f"| | Mosquitto, PostgreSQL, {options.workers} workers | Embedded broker, SQLite |\n|---|---|---|")
    for name, figure in large.items():
        print(f"| {name} | {figure} | {small.get(name, '')} |")
    sys.exit(not (large_held and small_held))


if __name__ == "__main__":
    main()
