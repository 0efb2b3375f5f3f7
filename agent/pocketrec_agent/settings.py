"""The agent's settings: defaults, then `agent.toml` in the data folder, then the environment, then flags."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pocketrec_agent.sensing.settings import SensingSettings
from pocketrec_shared.settings import SettingsError, read_settings

ENVIRONMENT_PREFIX = "POCKETREC_AGENT_"


@dataclass(frozen=True)
class SyncSettings:
    #: These three overrule the address in the invitation, for a server that has moved.
    host: str = ""
    device_port: int = 0
    mqtt_port: int = 0
    #: How long samples wait in memory, to be written and sent together. Feedback never waits.
    flush_s: float = 300.0
    heartbeat_s: float = 120.0
    timeout_s: float = 20.0
    max_backoff_s: float = 60.0
    max_events: int = 200_000

    def __post_init__(self) -> None:
        for name in ("flush_s", "heartbeat_s", "timeout_s", "max_backoff_s", "max_events"):
            if not 0 < getattr(self, name) < math.inf:
                raise SettingsError(f"the setting {name} must be above 0")
        if not (0 <= self.device_port < 2**16 and 0 <= self.mqtt_port < 2**16):
            raise SettingsError("a port is a number up to 65535")


@dataclass(frozen=True)
class Settings:
    data_dir: Path
    #: After this long without feedback, a kiosk takes its visitor to have left, and forgets them.
    kiosk_idle_s: float = 120.0
    #: Of the touch page and the JSON API, on loopback. 0 is any free port.
    page_port: int = 8473
    #: The page's process ends after this long with no request, and the next one starts it again.
    page_rest_s: float = 300.0
    sync: SyncSettings = SyncSettings()
    sensing: SensingSettings = SensingSettings()  # noqa: RUF009 (it is frozen)

    def __post_init__(self) -> None:
        if not 0 <= self.page_port < 2**16:
            raise SettingsError("page_port is a number up to 65535")
        for name in ("kiosk_idle_s", "page_rest_s"):
            if not 0 < getattr(self, name) <= 86_400:
                raise SettingsError(f"the setting {name} must be above 0, and at most a day")


def load_settings(data_dir: Path | None, environment: Mapping[str, str]) -> Settings:
    """Reads without making anything. With no folder given or in the environment, it is the platform's."""
    folder = Path(data_dir or environment.get(f"{ENVIRONMENT_PREFIX}DATA") or _platform_dir()).expanduser().absolute()
    return Settings(folder, **read_settings(Settings, folder / "agent.toml", ENVIRONMENT_PREFIX, environment))


def _platform_dir() -> Path:
    from platformdirs import user_data_path

    return user_data_path("pocketrec", appauthor=False) / "agent"
