"""The server's settings: defaults, then `settings.toml` in the data folder, then the environment, then flags."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from platformdirs import user_data_path

from pocketrec_shared.errors import PocketRecError

ENVIRONMENT_PREFIX = "POCKETREC_SERVER_"


class SettingsError(PocketRecError):
    """A setting that does not exist, or has a value of the wrong kind."""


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


def default_data_dir() -> Path:
    return user_data_path("pocketrec", appauthor=False) / "server"


def load_settings(data_dir: Path, environment: Mapping[str, str]) -> Settings:
    """Reads without making anything. A command applies its own flags with `dataclasses.replace`."""
    defaults = {field.name: field.default for field in fields(Settings) if field.name != "data_dir"}
    path = data_dir / "settings.toml"
    try:
        values: dict[str, Any] = tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
    except ValueError as error:
        raise SettingsError(f"{path} is not valid TOML: {error}") from error
    for name, value in values.items():
        if name not in defaults:
            raise SettingsError(f"{path}: there is no setting {name!r}: choose from {', '.join(defaults)}")
        if type(value) is not type(defaults[name]):
            raise SettingsError(f"{path}: {name} must be a value like {defaults[name]!r}, not {value!r}")
    for name, default in defaults.items():
        variable = ENVIRONMENT_PREFIX + name.upper()
        if variable in environment:
            try:
                values[name] = type(default)(environment[variable])
            except ValueError as error:
                raise SettingsError(f"{variable} must be a value like {default!r}") from error
    return Settings(data_dir.absolute(), **values)
