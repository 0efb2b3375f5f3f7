"""The fault run: feedback flows while the agent, the server and the broker are killed, and the link is cut.

    python -m tests.faults.storm [--broker mosquitto] [--events 100000] [--kills 100] [--seed 0]

Before each blow some feedback is given while the last victim is still down. Every other blow falls at a random moment
just after the agent has begun to send that. The rest fall between a batch's commit and its acknowledgement.
"""

import argparse
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from pocketrec_agent import Recommender
from tests.support.engines import OutsideServer
from tests.support.fleet import Agent, Relay, Server, wait_until

FIRST_TIME_S = 1_700_000_000
#: About as long as a batch takes to be stored and acknowledged.
_WINDOW_S = 0.05
PATIENCE_S = 120


@dataclass(frozen=True)
class Outcome:
    given: int
    lost: int
    doubled: int
    blows: Counter
    #: The blows that fell while a batch was unacknowledged, by whether the server had stored it.
    in_flight: Counter


class Link:
    def __init__(self, relay):
        self._relay = relay

    def kill(self):
        self._relay.down_bytes = -1

    def start(self):
        self._relay.down_bytes = float("inf")


def storm(folder, broker, events, kills, seed=0):
    """There is a cut link for every four kills. The embedded broker dies with its server."""
    draw, given, in_flight = random.Random(seed), [], Counter()
    with ExitStack() as running:
        server = (Server if broker == "embedded" else OutsideServer)(folder / "server")
        running.callback(getattr(server, "close", server.kill))
        relay = running.enter_context(closing(Relay(server.start().mqtt_port)))
        agent = Agent(folder / "agent").join(server, "ann", "--mqtt-port", relay.port)
        running.callback(agent.kill)
        recommender = running.enter_context(Recommender(agent.folder))
        victims = {"agent": agent, "server": server} | ({} if broker == "embedded" else {"broker": server.mosquitto})
        blows = [list(victims)[number % len(victims)] for number in range(kills)] + ["link"] * -(-kills // 4)
        draw.shuffle(blows)
        victims["link"] = Link(relay)

        def mark(name):
            return int(agent.rows("SELECT coalesce(max(value), 0) FROM state WHERE name = ?", name)[0][0])

        def is_stored(seq):
            return bool(server.rows("SELECT 1 FROM receipts WHERE last >= ?", seq))

        def strike(last_victim, victim, sent_before, once_stored):
            struck = threading.Event()
            # The answer is held on the link, and then lost with it.
            relay.cut_if = lambda: once_stored and is_stored(sent_before + 1) and struck.wait(PATIENCE_S)
            last_victim.start()
            if once_stored:
                wait_until(lambda: is_stored(sent_before + 1), PATIENCE_S)
            else:
                wait_until(lambda: mark("sent") > sent_before, PATIENCE_S)
                time.sleep(draw.uniform(0, _WINDOW_S))
            victim.kill()
            relay.cut_if = None
            struck.set()

        down = agent
        for number, blow in enumerate(blows, 1):
            sent = mark("sent")
            while len(given) < events * number // len(blows):
                given.append((f"item{draw.randrange(500)}", FIRST_TIME_S + 60 * len(given)))
                recommender.feedback(given[-1][0], time=given[-1][1])
            strike(down, victims[blow], sent, once_stored=number % 2 == 0)
            down = victims[blow]
            # The batch on its way is the oldest: `sent` also covers the one that waits behind it.
            if mark("sent") > (acknowledged := mark("acknowledged")):
                in_flight["stored" if is_stored(acknowledged + 1) else "not stored"] += 1
        down.start()
        wait_until(lambda: agent.status["queued"] == 0, PATIENCE_S)
        stored = Counter(server.rows("SELECT name, time_s FROM events JOIN items ON items.id = item_id"))
        assert "Traceback" not in agent.log() + server.log(), agent.log() + server.log()
    wanted = Counter(given)
    return Outcome(len(given), (wanted - stored).total(), (stored - wanted).total(), Counter(blows), in_flight)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--broker", choices=["embedded", "mosquitto"], default="embedded")
    for name, default in (("events", 100_000), ("kills", 100), ("seed", 0)):
        parser.add_argument(f"--{name}", type=int, default=default)
    with tempfile.TemporaryDirectory() as folder:
        outcome = storm(Path(folder), **vars(parser.parse_args()))
    print(f"{outcome.given:,} events: {outcome.lost} lost, {outcome.doubled} doubled")
    print(f"blows: {dict(outcome.blows)}\nwith a batch unacknowledged: {dict(outcome.in_flight)}")
    sys.exit(bool(outcome.lost or outcome.doubled))


if __name__ == "__main__":
    main()
