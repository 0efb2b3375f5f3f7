"""Where the server listens, which `serve` notes in the data folder for invitations to name."""

import json
import re
import socket
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import psutil
from filelock import BaseFileLock, FileLock, Timeout

from pocketrec_server.settings import Settings
from pocketrec_shared.files import write_atomically

FILE = "serving.json"
_LOOPBACK_OF_ANY = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_HOST = re.compile(r"[\w.-]{1,253}|[0-9a-fA-F.]*(:[0-9a-fA-F.]*){2,7}")


def is_host(text: str) -> bool:
    """A name or an address alone, with no scheme or port."""
    return bool(_HOST.fullmatch(text))


def serve_lock(data_dir: Path) -> BaseFileLock:
    """Held for as long as a whole `serve` runs. Taking it does not wait."""
    return FileLock(data_dir / "serve.lock", timeout=0, mode=0o600)


def part_lock(data_dir: Path) -> AbstractContextManager[object]:
    """Taken already, by one of any number of processes that each run a part of `serve`."""
    number = 0
    while True:
        with suppress(Timeout):
            return FileLock(data_dir / f"serve-{number}.lock", timeout=0, mode=0o600).acquire()
        number += 1


def is_serving(data_dir: Path) -> bool:
    try:
        for path in data_dir.glob("serve*.lock"):
            with FileLock(path, timeout=0, mode=0o600):
                pass
    except Timeout:
        return True
    return False


def local(host: str) -> str:
    """How this machine itself reaches what listens on `host`."""
    return _LOOPBACK_OF_ANY.get(host, host)


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    device_port: int
    mqtt_port: int

    def save(self, data_dir: Path) -> None:
        write_atomically(data_dir / FILE, json.dumps(asdict(self)).encode())

    @classmethod
    def last_known(cls, settings: Settings) -> Self:
        """That of the running server, or of its last run, or else the settings'."""
        try:
            return cls(**json.loads((settings.data_dir / FILE).read_bytes()))
        except FileNotFoundError:
            return cls(settings.host, settings.port, settings.device_port, settings.mqtt_port)

    @property
    def console_url(self) -> str:
        host = local(self.host)
        return f"http://{f'[{host}]' if ':' in host else host}:{self.port}"

    def host_for_devices(self) -> str:
        """For a server that listens on every interface, the IPv4 address of the first that is up."""
        if self.host not in _LOOPBACK_OF_ANY:
            return self.host
        up = {name for name, stats in psutil.net_if_stats().items() if stats.isup}
        found = (
            entry.address
            for name, entries in psutil.net_if_addrs().items()
            for entry in entries
            if name in up and entry.family == socket.AF_INET and not entry.address.startswith(("127.", "169.254."))
        )
        return next(found, local(self.host))
