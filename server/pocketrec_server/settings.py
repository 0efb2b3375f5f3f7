"""The server's settings: defaults, then `settings.toml` in the data folder, then the environment, then flags."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_data_path

from pocketrec_shared.settings import read_settings

ENVIRONMENT_PREFIX = "POCKETREC_SERVER_"
FILE = "settings.toml"


@dataclass(frozen=True)
class Settings:
    """Every field but `data_dir` is a key of `settings.toml`, and a variable such as `POCKETREC_SERVER_PORT`."""

    data_dir: Path
    #: An SQLAlchemy URL. Empty means an SQLite file in the data folder.
    database_url: str = ""
    host: str = "127.0.0.1"
    port: int = 8470
    device_port: int = 8471
    mqtt_port: int = 8472
    #: Where an outside broker listens, on `mqtt_port`. Empty means the embedded one.
    broker_host: str = ""
    #: For the console's maps, such as `https://tiles.example/{z}/{x}/{y}.png`, and whom they must credit.
    map_tiles: str = ""
    map_credit: str = ""


def default_data_dir() -> Path:
    return user_data_path("pocketrec", appauthor=False) / "server"


def load_settings(data_dir: Path, environment: Mapping[str, str]) -> Settings:
    """Reads without making anything. A command applies its own flags with `dataclasses.replace`."""
    data_dir = data_dir.expanduser().absolute()
    values = read_settings(Settings, data_dir / FILE, ENVIRONMENT_PREFIX, environment)
    return Settings(data_dir, **values)
