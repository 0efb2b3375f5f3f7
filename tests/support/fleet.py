"""A real server and real agents on loopback, and a link between them that a test can cut."""

import json
import os
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from functools import cache
from itertools import cycle, islice

from click.testing import CliRunner

from pocketrec_agent.cli import main as agent_main
from pocketrec_server.cli import main as server_main

#: No real receiver, no other process's traffic, and short waits.
AGENT_SETTINGS = f"""
page_port = 0
[sync]
max_backoff_s = 0.3
timeout_s = 10
[sensing]
location = "none"
apps_under_pid = {os.getpid()}
"""


def wait_until(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result


def free_ports(count):
    """They stay free until they are used, and while their server is down: nobody else draws on this process's block."""
    return list(islice(filter(_is_free, _own_block()[1]), count))


def _is_free(port):
    with suppress(OSError), socket.create_server(("127.0.0.1", port)):
        return True


@cache
def _own_block(size=500):
    """Below the ports that the system hands out by itself. A process claims a block by holding its first port."""
    for first in range(20_000, 32_000, size):
        with suppress(OSError):
            return socket.create_server(("127.0.0.1", first)), cycle(range(first + 1, first + size))
    raise AssertionError("every block of ports is taken")


class _Program:
    """Short commands run in the test's process, and the long-running one in its own."""

    python = sys.executable

    def __init__(self, folder):
        self.folder = folder
        self.process = None
        folder.mkdir(parents=True, exist_ok=True)

    def __call__(self, *arguments, ok=True):
        result = CliRunner().invoke(
            self.main, ["--data", str(self.folder), *map(str, arguments)], catch_exceptions=False
        )
        assert (result.exit_code == 0) == ok, result.output
        return result

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").stdout)

    def rows(self, sql, *parameters):
        with closing(sqlite3.connect(self.folder / self.database, timeout=30)) as connection, connection:
            return connection.execute(sql, parameters).fetchall()

    def command(self, *arguments):
        return [self.python, "-m", f"{self.package}.cli", "--data", str(self.folder), *map(str, arguments)]

    def log(self):
        return self.folder.with_suffix(".log").read_text()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None

    def stop(self):
        """As a service manager would. Gives the exit status."""
        self.process.terminate()
        status, self.process = self.process.wait(30), None
        return status

    def _spawn(self, *arguments):
        with self.folder.with_suffix(".log").open("a") as log:
            self.process = subprocess.Popen(self.command(*arguments), stdout=log, stderr=log)


class Server(_Program):
    main, package, database = server_main, "pocketrec_server", "pocketrec.db"

    def __init__(self, folder):
        super().__init__(folder)
        self.port, self.device_port, self.mqtt_port = free_ports(3)

    def start(self):
        ready = self.folder / "serving.json"
        ready.unlink(missing_ok=True)
        self._spawn("serve", "--port", self.port, "--device-port", self.device_port, "--mqtt-port", self.mqtt_port)
        wait_until(lambda: ready.exists() or self.process.poll() is not None)
        assert ready.exists(), self.log()
        return self

    def invite(self, user, *flags):
        return self("invite", *(["--user", user] if user else ["--kiosk"]), *flags).stdout.strip()

    def items_from(self, agent):
        """The item of each stored event of that device, in the order given."""
        query = "SELECT name FROM events JOIN items ON items.id = item_id WHERE device_id = ? ORDER BY seq"
        return [name for (name,) in self.rows(query, agent.device)]


class Agent(_Program):
    main, package, database = agent_main, "pocketrec_agent", "agent.db"
    python = os.environ.get("POCKETREC_TEST_AGENT_PYTHON", sys.executable)

    def __init__(self, folder):
        super().__init__(folder)
        (folder / "agent.toml").write_text(AGENT_SETTINGS)

    def join(self, server, user, *flags):
        self("join", server.invite(user, *flags))
        return self

    def start(self, *flags):
        self._spawn("run", *flags)
        return self

    @property
    def status(self):
        return self.json("status")

    @property
    def device(self):
        return self.status["device"]


class Relay:
    """Passes TCP on to a port. `down_bytes` is how much more may flow back before every connection is cut."""

    def __init__(self, target_port):
        self.down_bytes = float("inf")
        self.passed_down = 0
        #: While set, a connection is cut as soon as anything flows back and this gives True.
        self.cut_if = None
        self._target = ("127.0.0.1", target_port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._relay, args=[self._listener.accept()[0]], daemon=True).start()

    def _relay(self, near):
        with suppress(OSError), near, socket.create_connection(self._target) as far:
            upwards = threading.Thread(target=self._pump, args=[near, far, False], daemon=True)
            upwards.start()
            self._pump(far, near, True)
            upwards.join()

    def _pump(self, source, sink, down):
        with suppress(OSError):
            while chunk := source.recv(4096):
                if down:
                    self.down_bytes -= len(chunk)
                    if self.down_bytes < 0 or (self.cut_if and self.cut_if()):
                        break
                    self.passed_down += len(chunk)
                sink.sendall(chunk)
        for end in (source, sink):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
