"""Files that were uploaded to the console and wait to be imported. They may name anybody, so none stays for long."""

import math
import time
from contextlib import suppress
from pathlib import Path

KEPT_S = 3600


def folder(data_dir: Path) -> Path:
    return data_dir / "uploads"


def remove_abandoned(data_dir: Path) -> None:
    remove(data_dir, before_s=time.time() - KEPT_S)


def remove(data_dir: Path, before_s: float = math.inf) -> None:
    for path in folder(data_dir).glob("*"):
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < before_s:
                path.unlink()
