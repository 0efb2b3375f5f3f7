"""The files in deploy/, as far as they can be checked with no systemd running, no Raspberry Pi and no Docker engine."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest
import yaml

from pocketrec_server.cli import main
from pocketrec_server.settings import ENVIRONMENT_PREFIX, load_settings

DEPLOY = Path(__file__).parents[2] / "deploy"


@pytest.mark.parametrize("unit", sorted(path.name for path in DEPLOY.glob("systemd/*.service")))
def test_systemd_accepts_each_unit_and_finds_it_hardened(unit, program, tmp_path):
    path = shutil.copytree(DEPLOY / "systemd", tmp_path / "units") / unit
    path.write_text(re.sub(r"/opt/[\w-]+/bin", str(Path(sys.executable).parent), path.read_text()))
    instance = path.with_name(unit.replace("@", "@web-1"))
    verified = subprocess.run([program("systemd-analyze"), "verify", instance], capture_output=True, text=True)
    assert (verified.returncode, verified.stdout, verified.stderr) == (0, "", "")
    # At most 2.0, on its scale of exposure from 0 to 10.
    subprocess.run([program("systemd-analyze"), "security", "--offline=true", "--threshold=20", instance], check=True)


def test_the_containers_commands_and_settings_are_the_servers(tmp_path):
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    ours = [service for service in services.values() if "build" in service]
    assert len(ours) == 4
    for service in ours:
        name, *arguments = service["command"]
        main.get_command(click.Context(main), name).make_context(name, arguments)
        settings = load_settings(tmp_path, service["environment"])
        for variable, value in service["environment"].items():
            if variable.startswith(ENVIRONMENT_PREFIX):
                assert getattr(settings, variable.removeprefix(ENVIRONMENT_PREFIX).lower()) == value
        assert settings.broker_host in services


class Pi:
    """Stand-ins for the system's programs and for the agent, which note how they are called."""

    def __init__(self, root):
        self.root, self._calls, self._bin = root, root / "calls", root / "opt/pocketrec-agent/bin"
        for folder in (self._bin, root / "home/pi"):
            folder.mkdir(parents=True)
        self._calls.touch()
        for name in ("apt-get", "python3", "python", "systemctl"):
            self.stand_in(name)
        self.stand_in("id", "echo 0")
        self.stand_in("getconf", "echo 64")
        self.stand_in("getent", f'[ "$2" = pi ] && echo "pi:x:1000:1000::{root}/home/pi:/bin/sh"')
        self.stand_in("runuser", 'shift 3; exec "$@"')
        joined, status = root / "joined", json.dumps({"device": "aa"}, indent=2)
        self.stand_in("pocketrec-agent", f"case $3 in join) echo '{status}' >{joined};; status) cat {joined};; esac")

    def stand_in(self, name, script=""):
        (self._bin / name).write_text(f'#!/bin/sh\necho "{name} $*" >>{self._calls}\n{script}\n')
        (self._bin / name).chmod(0o755)

    def install(self, *arguments):
        env = {"PATH": f"{self._bin}:{os.environ['PATH']}", "DESTDIR": str(self.root), "SUDO_USER": "pi"}
        return subprocess.run(["sh", DEPLOY / "pi-install.sh", *arguments], env=env, capture_output=True, text=True)

    def calls(self, pattern):
        return re.findall(f"(?m)^{pattern}", self._calls.read_text())

    def files(self):
        return {path: path.read_bytes() for path in self.root.glob("[eu]*/**/*") if path.is_file()}


def test_the_pi_script_can_run_twice(tmp_path):
    pi = Pi(tmp_path)
    assert pi.install("--token", "T").returncode == 0
    first = pi.files()
    assert {path.name for path in first} == {
        "pocketrec-agent@.service",
        "hardening.conf",
        "data.conf",
        "pocketrec-agent",
    }
    assert pi.install("--token", "T").returncode == 0
    assert pi.files() == first
    assert len(pi.calls("pocketrec-agent .* join T")) == 1
    assert len(pi.calls("systemctl restart pocketrec-agent@pi.service")) == 2
    assert (tmp_path / "home/pi/.local/share/pocketrec/agent").stat().st_mode & 0o777 == 0o700


def test_the_pi_script_refuses_before_it_changes_anything(tmp_path):
    pi = Pi(tmp_path)
    assert "no user bob" in pi.install("--user", "bob").stderr
    assert "does not run as root" in pi.install("--user", "root").stderr
    pi.stand_in("getconf", "echo 32")
    assert "64-bit" in pi.install().stderr
    assert (pi.calls("apt-get"), pi.files()) == ([], {})
