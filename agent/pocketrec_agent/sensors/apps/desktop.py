"""The installed apps of a Linux desktop, from their .desktop files."""

import configparser
import os
import shlex
from functools import lru_cache
from pathlib import Path

#: What an Exec line may put before the program.
LAUNCHERS = ("env", "sh", "bash", "flatpak", "run", "python", "python3")


def installed_apps() -> dict[str, list[str]]:
    """The categories of each program that has a menu entry. The files are read again when a folder changes."""
    own = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share"
    shared = (os.environ.get("XDG_DATA_DIRS") or "/usr/local/share:/usr/share").split(":")
    folders = [Path(base, "applications") for base in (own, *shared)]
    return _read(tuple((folder, folder.stat().st_mtime_ns) for folder in folders if os.access(folder, os.R_OK)))


@lru_cache(maxsize=1)
def _read(folders: tuple[tuple[Path, int], ...]) -> dict[str, list[str]]:
    # A file in an earlier folder hides one of the same name in a later folder.
    files = {path.name: path for folder, _ in reversed(folders) for path in folder.rglob("*.desktop")}
    apps: dict[str, list[str]] = {}
    for path in files.values():
        parser = configparser.RawConfigParser(strict=False, delimiters=("=",))
        try:
            parser.read(path, encoding="utf-8")
            entry = parser["Desktop Entry"]
            program = _program(entry.get("Exec", ""))
        except (configparser.Error, KeyError, ValueError):  # Menus skip a malformed entry too.
            continue
        if program and "true" not in (entry.get("NoDisplay"), entry.get("Hidden")):
            apps.setdefault(program, []).extend(entry.get("Categories", "").split(";"))
    return apps


def _program(command: str) -> str | None:
    for word in shlex.split(command):
        name = Path(word.removeprefix("--command=")).name
        if name not in LAUNCHERS and not name.startswith(("-", "%")) and "=" not in word.removeprefix("--command="):
            return name.partition(" ")[0]
    return None
