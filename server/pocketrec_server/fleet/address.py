"""Where the server listens, which `serve` notes in the data folder for invitations to name."""

import json
import socket
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import psutil
from filelock import BaseFileLock, FileLock, Timeout

from pocketrec_server.settings import Settings
from pocketrec_shared.files import write_atomically

FILE = "serving.json"
_LOOPBACK_OF_ANY = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def serve_lock(data_dir: Path) -> BaseFileLock:
    """Held for as long as `serve` runs. Taking it does not wait."""
    return FileLock(data_dir / "serve.lock", timeout=0)


def is_serving(data_dir: Path) -> bool:
    try:
        with serve_lock(data_dir):
            return False
    except Timeout:
        return True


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
    def local_host(self) -> str:
        """How this machine itself reaches the server."""
        return _LOOPBACK_OF_ANY.get(self.host, self.host)

    @property
    def console_url(self) -> str:
        host = self.local_host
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
        return next(found, self.local_host)
