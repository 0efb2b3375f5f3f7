"""What both programs leave on disk, and whom they dial. strace sees their compiled libraries and their children too."""

import re
import subprocess
from contextlib import suppress
from types import SimpleNamespace

import psutil
import pytest

from tests.support.fleet import Agent, Server, wait_until

_DESTINATION = re.compile(r'sin6?_port=htons\((\d+)\).*?"([^"]+)"')


@pytest.fixture(scope="module")
def life(tmp_path_factory, program):
    """From a first import to a list on a device, with a umask that hides nothing."""
    folder, strace, running, modes = tmp_path_factory.mktemp("life"), program("strace"), [], {}
    server, agent = Server(folder / "server"), Agent(folder / "agent")
    server.folder.rmdir()
    (folder / "events.csv").write_text("user,item,lat,lon,time\n" + "".join(f"{u},x,60,25,1800000000\n" for u in "abc"))

    def start(who, *arguments):
        calls = "trace=getsockname,connect,sendto,sendmsg,sendmmsg"
        traced = [strace, "-f", "--seccomp-bpf", "-e", calls, "-A", "-o", who.folder.with_suffix(".trace")]
        running.append(
            subprocess.Popen([*traced, *who.command(*arguments)], umask=0, stdout=subprocess.PIPE, text=True)
        )
        return running[-1]

    def run(who, *arguments):
        process = start(who, *arguments)
        output = process.communicate()[0]
        assert process.returncode == 0
        return output.strip()

    try:
        run(server, "import", "events", folder / "events.csv")
        run(server, "train")
        run(server, "mosquitto", "--write-only")
        start(
            server, "serve", "--port", server.port, "--device-port", server.device_port, "--mqtt-port", server.mqtt_port
        )
        wait_until((server.folder / "serving.json").exists)
        run(agent, "join", run(server, "invite", "--user", "a"))
        start(agent, "run")
        run(agent, "feedback", "x")
        run(agent, "sync")
        assert run(agent, "recommend", "--repeats")
        for path in (*server.folder.rglob("*"), *agent.folder.rglob("*")):
            with suppress(FileNotFoundError):  # A draft that a running service has just renamed.
                modes[path] = path.stat().st_mode
    finally:
        for process in reversed(running):
            if process.poll() is None:
                psutil.Process(process.pid).children()[0].terminate()
                process.communicate()
    return SimpleNamespace(server=server, agent=agent, modes=modes)


def dialled_and_own(who):
    """The addresses that a program sent to, and those of its own sockets."""
    found = {False: set(), True: set()}
    for call in who.folder.with_suffix(".trace").read_text().splitlines():
        found["getsockname" in call] |= {(host, int(port)) for port, host in _DESTINATION.findall(call)}
    return found[False], found[True]


def test_neither_program_contacts_any_host_but_its_peers(life):
    broker, https = (("127.0.0.1", port) for port in (life.server.mqtt_port, life.server.device_port))
    for who, peers in ((life.server, {broker}), (life.agent, {broker, https})):
        # cheroot and paho wake their threads by connecting to a socket of their own.
        dialled, own = dialled_and_own(who)
        assert peers <= dialled <= peers | own
        assert {host for host, _ in dialled} == {"127.0.0.1"}


def test_keys_and_databases_are_their_owners_alone(life):
    assert life.server.folder.stat().st_mode & 0o077 == 0
    held = {path: mode for path, mode in life.modes.items() if path.is_file() and path.stat().st_size}
    assert {"authority.key", "server.pem", "pocketrec.db", "agent.db", "acl"} <= {path.name for path in held}
    assert [path.name for path, mode in held.items() if mode & 0o077] == ["agent.toml"]  # The test's own.
