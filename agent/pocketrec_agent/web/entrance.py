"""The page's port and token, in a file that only the agent's own user can read."""

import json
import secrets
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from pocketrec_shared.files import write_atomically

HOST = "127.0.0.1"
#: Opening this file leads a browser to the page, with no token on a command line for other users to read.
LAUNCHER = "page.html"
_FILE = "page.json"


@dataclass(frozen=True)
class Entrance:
    port: int
    token: str = field(default_factory=lambda: secrets.token_urlsafe(24))

    @property
    def url(self) -> str:
        """A browser sends the fragment to no server."""
        return f"http://{HOST}:{self.port}/#token={self.token}"

    def save(self, data_dir: Path) -> None:
        launcher = f'<!doctype html><title>PocketRec</title><meta http-equiv="refresh" content="0; url={self.url}">'
        write_atomically(data_dir / LAUNCHER, launcher.encode())
        write_atomically(data_dir / _FILE, json.dumps(asdict(self)).encode())

    @classmethod
    def load(cls, data_dir: Path) -> Self | None:
        """None where the file is absent or damaged: `run` then makes a new one."""
        try:
            saved = json.loads((data_dir / _FILE).read_bytes())
            return cls(saved["port"], saved["token"]) if saved["token"] else None
        except (FileNotFoundError, LookupError, TypeError, ValueError):
            return None
