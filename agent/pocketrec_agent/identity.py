"""Who this device is to its server, and where that server is."""

import json
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Self

from pocketrec_agent.errors import AgentError
from pocketrec_agent.releases.installed import Installed
from pocketrec_agent.settings import Settings
from pocketrec_shared.files import revision, write_atomically

VERSION = 1
_FILE = "identity.json"


@dataclass(frozen=True)
class Identity:
    device: str
    #: None on a kiosk.
    user: str | None
    host: str
    device_port: int
    mqtt_port: int
    authority_pem: str

    @property
    def kiosk(self) -> bool:
        return self.user is None

    def credentials(self, data_dir: Path) -> Path:
        """The file of its key and certificate. It is named after the device, so a join that fails spoils no other."""
        return data_dir / f"device-{self.device}.pem"

    def save(self, data_dir: Path) -> None:
        write_atomically(data_dir / _FILE, json.dumps({"version": VERSION} | asdict(self), indent=1).encode())

    @classmethod
    def load(cls, data_dir: Path) -> Self | None:
        path = data_dir / _FILE
        try:
            saved = json.loads(path.read_bytes())
            if saved.pop("version") > VERSION:
                raise AgentError(f"a newer PocketRec wrote {path}: upgrade this one")
            return cls(**saved)
        except FileNotFoundError:
            return None
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise AgentError(f"{path} is damaged: delete it, and join again with a new invitation") from error

    @classmethod
    def joined(cls, settings: Settings) -> Self | None:
        """As `load`, with the server's address as the settings overrule it."""
        identity = cls.load(settings.data_dir)
        return identity and identity.as_configured(settings)

    def as_configured(self, settings: Settings) -> Self:
        sync = settings.sync
        return replace(
            self,
            host=sync.host or self.host,
            device_port=sync.device_port or self.device_port,
            mqtt_port=sync.mqtt_port or self.mqtt_port,
        )

    @staticmethod
    def exists(data_dir: Path) -> bool:
        return (data_dir / _FILE).exists()

    @staticmethod
    def remove(data_dir: Path) -> None:
        (data_dir / _FILE).unlink(missing_ok=True)


def is_kiosk(data_dir: Path) -> bool:
    """It joined as one or, having never joined, installed what was packed for one."""
    installed, file = _found_in(data_dir)
    return _is_kiosk(installed, revision(file) or installed.revision())


@lru_cache(maxsize=8)
def _found_in(data_dir: Path) -> tuple[Installed, str]:
    return Installed(data_dir), str(data_dir / _FILE)


@lru_cache(maxsize=8)
def _is_kiosk(installed: Installed, _revision: object) -> bool:
    identity = Identity.load(installed.data_dir)
    return identity.kiosk if identity else bool(installed.about().get("kiosk"))
