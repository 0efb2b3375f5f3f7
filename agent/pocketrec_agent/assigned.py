"""What the operator has set for this device on the server. It is kept in a file, so it holds with no network."""

import json
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from pocketrec_agent.sensing.settings import SensingError, SensingSettings
from pocketrec_shared.files import revision, write_atomically

ASSIGNED_FILE = "assigned.json"
_VERSION = 1
#: A source of positions that the device's own settings name comes first.
_UNSTATED = ("auto", "none")


def assigned(data_dir: Path) -> dict[str, Any]:
    """`name`, `at` and `timezone`, as far as they are set."""
    try:
        return dict(json.loads((data_dir / ASSIGNED_FILE).read_bytes())["assigned"])
    except (OSError, LookupError, TypeError, ValueError):  # The next heartbeat writes it again.
        return {}


def save_assigned(data_dir: Path, told: object) -> None:
    values = {name: value for name, value in told.items() if value is not None} if isinstance(told, dict) else {}
    if values != assigned(data_dir):
        write_atomically(data_dir / ASSIGNED_FILE, json.dumps({"version": _VERSION, "assigned": values}).encode())


def as_assigned(data_dir: Path, own: SensingSettings) -> SensingSettings:
    """The settings with the operator's position and zone, where they state none. It costs one system call."""
    written = revision(f"{data_dir}/{ASSIGNED_FILE}")
    return _merged(data_dir, own, written) if written else own


@lru_cache(maxsize=8)
def _merged(data_dir: Path, own: SensingSettings, _revision: object) -> SensingSettings:
    told = assigned(data_dir)
    try:
        if "at" in told and own.location in _UNSTATED:
            own = replace(own, location="fixed:{},{}".format(*told["at"]))
        return replace(own, timezone=own.timezone or told.get("timezone", ""))
    except (IndexError, SensingError, TypeError):  # Such as a zone that this device's tables are too old for.
        return own
