"""Mosquitto and PostgreSQL from the system's packages, started on loopback for a test."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path

import psutil
import pytest

from tests.support.fleet import Server, free_ports, wait_until

_MEMORY = Path("/dev/shm")


def _program(name, *folders):
    """Without it the test skips, or fails in CI."""
    if found := shutil.which(name, path=os.pathsep.join([*map(str, folders), *os.get_exec_path()])):
        return found
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Mosquitto:
    """`pocketrec-server mosquitto` on a server's data folder."""

    def __init__(self, folder, port):
        _program("mosquitto", "/usr/sbin")
        self.port, self.process = port, None
        self._command = Server(folder).command("mosquitto", "--mqtt-port", port)
        self._log = folder.with_suffix(".mosquitto.log")

    def start(self):
        with self._log.open("a") as log:
            self.process = subprocess.Popen(self._command, stdout=log, stderr=log, start_new_session=True)
        wait_until(lambda: is_listening(self.port) or self.process.poll() is not None)
        assert self.process.poll() is None, self._log.read_text()
        return self

    @property
    def broker(self):
        """Mosquitto's own process."""
        return psutil.Process(self.process.pid).children()[0]

    def kill(self):
        """`kill -9` of the command and of Mosquitto."""
        if self.process:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
            self.process = None
            wait_until(lambda: not is_listening(self.port))

    close = kill


class Postgres:
    """A cluster of its own. It refuses to run as root, so root runs it as `nobody`."""

    def __init__(self, *, durable=False):
        """One that is not `durable` never syncs to disk, which only a power cut could tell."""
        self._bin = Path(_program("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))).parent
        in_memory = not durable and _MEMORY.is_dir() and shutil.disk_usage(_MEMORY).free > 4 << 30
        self._folder = Path(tempfile.mkdtemp(prefix="pocketrec-postgres-", dir=_MEMORY if in_memory else None))
        self._numbers = count()
        self._as_user = {"cwd": self._folder} | ({"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {})
        if "user" in self._as_user:
            shutil.chown(self._folder, "nobody")
        self._settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", f"fsync={durable}"]
        self.port, self.process = free_ports(1)[0], None
        made = [self._bin / "initdb", "-D", "data", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-sync"]
        # A language's collation, as most installs have: unlike SQLite's, it does not sort text by its bytes.
        made += ["--locale=C", "--locale-provider=icu", "--icu-locale=en"]
        subprocess.run(made, check=True, stdout=subprocess.DEVNULL, **self._as_user)

    def start(self):
        command = [self._bin / "postgres", "-D", "data", "-p", str(self.port), *(f"--{s}" for s in self._settings)]
        with (self._folder / "log").open("a") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, **self._as_user)
        ready = [self._bin / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(self.port), "-U", "test"]
        wait_until(lambda: self.process.poll() is not None or subprocess.run(ready).returncode == 0)
        assert self.process.poll() is None, self.log()
        return self

    def log(self):
        return (self._folder / "log").read_text()

    def new_database(self, template="template1"):
        """The URL of an empty database, or of a copy of another."""
        name = f"test{next(self._numbers)}"
        rows(self._url("postgres"), f"CREATE DATABASE {name} TEMPLATE {template}")
        return self._url(name)

    def crash(self):
        """Stops at once, with no checkpoint. `start` then recovers from the log."""
        if self.process:
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait()
            self.process = None

    def close(self):
        self.crash()
        shutil.rmtree(self._folder)

    def _url(self, name):
        return f"postgresql://test@127.0.0.1:{self.port}/{name}"


def rows(url, sql, *parameters):
    """Runs one statement, with `?` for each parameter and JSON as text, as in SQLite."""
    import psycopg
    from psycopg.types.string import TextLoader

    with psycopg.connect(url, autocommit=True) as connection:
        connection.adapters.register_loader("json", TextLoader)
        cursor = connection.execute(sql.replace("?", "%s"), parameters or None)
        return cursor.fetchall() if cursor.description else []


class OutsideServer(Server):
    """A server on Mosquitto and, given a URL, on PostgreSQL. `kill` leaves the broker running, and `close` does not."""

    def __init__(self, folder, database_url=""):
        super().__init__(folder)
        self.database_url, self.parts = database_url, []
        ports = {"port": self.port, "device_port": self.device_port, "mqtt_port": self.mqtt_port}
        settings = ports | {"database_url": database_url, "broker_host": "127.0.0.1"}
        (folder / "settings.toml").write_text("".join(f"{name} = {value!r}\n" for name, value in settings.items()))
        self.mosquitto = Mosquitto(folder, self.mqtt_port)

    def start(self):
        if self.mosquitto.process is None:
            self.mosquitto.start()
        return super().start()

    def start_parts(self, *names):
        """A process of `serve --only` for each name. Gives those processes, once all are at work."""
        logs = [self.folder.with_suffix(f".{len(self.parts) + number}.log") for number in range(len(names))]
        for name, path in zip(names, logs, strict=True):
            with path.open("w") as log:
                self.parts.append(subprocess.Popen(self.command("serve", "--only", name), stdout=log, stderr=log))
        started = self.parts[-len(names) :]
        for name, path, process in zip(names, logs, started, strict=True):
            sign = {"web": "Console:", "ingest": "ingest is connected", "jobs": "Running jobs"}[name]
            wait_until(lambda p=process, path=path, sign=sign: p.poll() is not None or sign in path.read_text())
            assert process.poll() is None, path.read_text()
        return started

    def rows(self, sql, *parameters):
        return rows(self.database_url, sql, *parameters) if self.database_url else super().rows(sql, *parameters)

    def close(self):
        self.kill()
        for process in self.parts:
            process.kill()
            process.wait()
        self.mosquitto.kill()
