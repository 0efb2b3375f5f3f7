"""Filling a frozen dataclass of settings: its defaults, then a TOML file, then the environment."""

from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass
from pathlib import Path
from typing import Any

from pocketrec_shared.errors import PocketRecError


class SettingsError(PocketRecError):
    """A setting that does not exist, or has a value of the wrong kind."""


def read_settings(kind: Any, path: Path, prefix: str, environment: Mapping[str, str]) -> dict[str, Any]:
    """Values for those fields of the dataclass `kind` that have a default: text, a number, or a nested dataclass.

    The field `port` of the nested `sync` is `port` under `[sync]` in the file, and the variable `<prefix>SYNC_PORT`.
    """
    table: dict[str, Any] = {}
    if path.exists():
        import tomllib  # Most folders have no such file, and every command comes through here.

        try:
            table = tomllib.loads(path.read_text("utf-8-sig"))
        except ValueError as error:
            raise SettingsError(f"{path} is not valid TOML: {error}") from error
    return _values(kind, table, str(path), prefix, environment)


def _values(
    kind: Any, table: dict[str, Any], where: str, prefix: str, environment: Mapping[str, str]
) -> dict[str, Any]:
    defaults = {field.name: field.default for field in fields(kind) if field.default is not MISSING}
    if unknown := table.keys() - defaults.keys():
        raise SettingsError(f"{where}: there is no setting {min(unknown)!r}: choose from {', '.join(defaults)}")
    values: dict[str, Any] = {}
    for name, default in defaults.items():
        wanted, variable = type(default), prefix + name.upper()
        if is_dataclass(wanted):
            if not isinstance(section := table.get(name, {}), dict):
                raise SettingsError(f"{where}: {name} must be a section, [{name}]")
            values[name] = wanted(**_values(wanted, section, f"{where} [{name}]", f"{variable}_", environment))
            continue
        value = table.get(name, default)
        if type(value) is not wanted and (type(value), wanted) != (int, float):
            raise SettingsError(f"{where}: {name} must be a value like {default!r}, not {value!r}")
        try:
            values[name] = wanted(environment.get(variable, value))
        except ValueError as error:
            raise SettingsError(f"{variable} must be a value like {default!r}") from error
    return values
