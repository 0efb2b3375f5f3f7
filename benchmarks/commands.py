"""What a user waits for at the command line, as whole processes, with a small server and with a large one."""

import statistics
import subprocess
import tempfile
import time
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path

from benchmarks.figures import Figure, whole_process
from benchmarks.servers import large_server
from tests.support.cafes import HERE, import_and_train
from tests.support.fleet import Agent
from tests.support.server_cli import Operator

LARGE_EVENTS, LATER_RUNS = 1_000_000, 3
#: A command that takes longer is run once.
REPEATED_UNDER_S = 1.5
QUERIES = {"small": 10, "large": 2000}


def first_and_later_s(run):
    first_s = run()
    return first_s, statistics.median(run() for _ in range(LATER_RUNS)) if first_s < REPEATED_UNDER_S else first_s


def timed(program, *arguments):
    return first_and_later_s(lambda: whole_process(*program.command(*arguments))[0])


def until_healthy_s(server):
    ports = "--port", server.port, "--device-port", server.device_port, "--mqtt-port", server.mqtt_port
    began = time.perf_counter()
    with subprocess.Popen(server.command("serve", *ports), stdout=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with suppress(OSError), closing(HTTPConnection("127.0.0.1", server.port)) as connection:
                    connection.request("GET", "/healthz")
                    assert connection.getresponse().status == 200
                    return time.perf_counter() - began
                time.sleep(0.01)
            raise AssertionError("serve has ended")
        finally:
            process.terminate()


def server_times(server, folder, queries):
    asked = "".join(f"u{number % 500},{HERE[0]},{HERE[1]},{1_770_000_000 + number}\n" for number in range(queries))
    commands = {
        "--help": ["--help"],
        "invite": ["invite", "--user", "u1"],
        "devices": ["devices"],
        "items list": ["items", "list"],
        "releases list": ["releases", "list"],
        "results": ["results"],
        "pack": ["pack", "--user", "u1", folder / "u1.pack"],
        f"recommend, {queries:,} queries": ["recommend", server.file(f"user,lat,lon,time\n{asked}", "queries.csv")],
        "import events, one row": ["import", "events", server.file("user,item,time\nu1,i1,1770000000", "row.csv")],
        "export events": ["export", "events"],
        "people export": ["people", "export", "u1"],
        "retention": ["retention", 30],
        "backup": ["backup", folder / "backup.zip"],
        "restore": ["restore", folder / "backup.zip", "--yes"],
    }
    for work, command in commands.items():
        yield f"server {work}", timed(server, *command)
    yield "server serve, until /healthz answers", first_and_later_s(lambda: until_healthy_s(server))
    price = server.file("item,price\ni7,1.25", "price.csv")
    yield "server import items, one price", (whole_process(*server.command("import", "items", price))[0],) * 2


def agent_times(server, folder):
    agent = Agent(folder / "agent")
    server.start()
    try:
        yield "agent join", (whole_process(*agent.command("join", server.invite("u1")))[0],) * 2
        yield "agent sync (the first takes the release)", timed(agent, "sync")
    finally:
        server.kill()
    for command in (["--help"], ["status"], ["doctor"], ["sense"], ["feedback", "i1"]):
        yield f"agent {command[0]}", timed(agent, *command)
    yield "agent install", timed(Agent(folder / "offline"), "install", folder / "u1.pack")


def figures(_folders):
    makers = {
        "small": lambda folder: import_and_train(Operator(folder)),
        "large": lambda folder: large_server(folder, LARGE_EVENTS),
    }
    for size, make in makers.items():
        with tempfile.TemporaryDirectory() as scratch:
            server = make(Path(scratch) / "server")
            for times in (server_times(server, Path(scratch), QUERIES[size]), agent_times(server, Path(scratch))):
                for work, (first_s, later_s) in times:
                    first = ("the first run", first_s) if first_s != later_s else ()
                    yield Figure(f"{size}: {work}", later_s, "s", *first)
