"""Sensing's three small files. The commands and the service write different ones, so they need no lock.

choices.json  what the person chose, written by the commands
places.json   what was learned, written by the service
now.json      the latest context, written by the service for every list to read
"""

import json
import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from pocketrec_agent.sensing.settings import SensingError
from pocketrec_shared.files import revision, write_atomically
from pocketrec_shared.places import Pin, Place
from pocketrec_shared.position import LatLon
from pocketrec_shared.privacy import KIOSK_LEVELS, PERSONAL_LEVELS, Level, Policy, Zone

VERSION = 1
ALL_OFF = Policy(dict.fromkeys(PERSONAL_LEVELS, Level.OFF))
T = TypeVar("T")


@dataclass
class Choices:
    levels: dict[str, Level] = field(default_factory=dict)
    #: When a pause ends, in Unix seconds.
    paused_until_s: float = 0.0
    zones: list[Zone] = field(default_factory=list)
    pins: list[Pin] = field(default_factory=list)
    app_classes: dict[str, str] = field(default_factory=dict)
    #: Raised to forget the learned places: those saved under another number no longer count.
    places_generation: int = 0

    @property
    def paused(self) -> bool:
        return time.time() < self.paused_until_s

    def policy(self, *, kiosk: bool) -> Policy:
        if self.paused:
            return ALL_OFF
        return Policy((KIOSK_LEVELS if kiosk else PERSONAL_LEVELS) | self.levels, self.zones)


@dataclass(frozen=True)
class Now:
    """The exact context at `time_s`. The position may be used until `at_until_s`."""

    time_s: float = -math.inf
    at: LatLon | None = None
    at_until_s: float = 0.0
    in_zone: bool = False
    context: dict[str, str] = field(default_factory=dict)
    link_kbps: float | None = None
    memory_mb: float | None = None


class State:
    def __init__(self, data_dir: Path) -> None:
        self.folder = data_dir / "sensing"

    def file(self, name: str) -> str:
        return f"{self.folder}/{name}.json"

    def revision(self, name: str) -> object:
        """Changes whenever that file does."""
        return revision(self.file(name))

    def choices(self) -> Choices:
        def build(saved: dict[str, Any]) -> Choices:
            saved["levels"] = {topic: Level[name.upper()] for topic, name in saved["levels"].items()}
            saved["zones"] = [Zone(**_located(zone)) for zone in saved["zones"]]
            saved["pins"] = [Pin(**_located(pin)) for pin in saved["pins"]]
            saved["paused_until_s"] = float(saved["paused_until_s"])
            return Choices(**saved)

        return self._read("choices", build) or Choices()

    def choices_or_pause(self) -> Choices:
        """Choices that cannot be read may have been strict, so nothing is sensed until they are mended."""
        try:
            return self.choices()
        except SensingError:
            return Choices(paused_until_s=math.inf)

    @contextmanager
    def editing(self) -> Iterator[Choices]:
        """The choices, saved when the block ends without an error."""
        choices = self.choices()
        yield choices
        self._save_choices(choices)

    def _save_choices(self, choices: Choices) -> None:
        levels = {topic: level.name.lower() for topic, level in choices.levels.items()}
        self._write("choices", asdict(choices) | {"levels": levels})

    def places(self, choices: Choices) -> list[Place]:
        def build(saved: dict[str, Any]) -> list[Place]:
            current = saved["generation"] == choices.places_generation
            return [Place(**_located(place)) for place in saved["places"] if current]

        return self._read("places", build) or []

    def save_places(self, places: list[Place], choices: Choices) -> None:
        self._write("places", {"generation": choices.places_generation, "places": [asdict(place) for place in places]})

    def now(self) -> Now:
        try:
            return self._read("now", lambda saved: Now(**_located(saved))) or Now()
        except SensingError:  # The service writes it again within minutes, and a list can do without.
            return Now()

    def save_now(self, now: Now) -> None:
        self._write("now", asdict(now))

    def wipe(self) -> None:
        """Only the levels stay. The private zones go with every other position, so sensing pauses."""
        old = self.choices_or_pause()
        wiped = Choices(old.levels, paused_until_s=math.inf, places_generation=old.places_generation + 1)
        self._save_choices(wiped)
        for name in ("places.json", "now.json", "hash.key"):
            (self.folder / name).unlink(missing_ok=True)

    def hash_key(self) -> bytes:
        """The secret under which addresses are hashed. It never leaves, so the server cannot try every address."""
        path = self.folder / "hash.key"
        if not path.exists():
            self._write_bytes(path, os.urandom(32))
        return path.read_bytes()

    def _read(self, name: str, build: Callable[[dict[str, Any]], T]) -> T | None:
        path = Path(self.file(name))
        try:
            saved = json.loads(path.read_bytes())
            if saved.pop("version") > VERSION:
                raise SensingError(f"{path} was written by a newer PocketRec: upgrade this one")
            return build(saved)
        except FileNotFoundError:
            return None
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise SensingError(f"{path} cannot be read ({error}): mend it, or delete it to start afresh") from error

    def _write(self, name: str, content: dict[str, Any]) -> None:
        self._write_bytes(Path(self.file(name)), json.dumps({"version": VERSION} | content, indent=1).encode())

    def _write_bytes(self, path: Path, content: bytes) -> None:
        for folder in (self.folder.parent, self.folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(path, content)


def _located(saved: dict[str, Any]) -> dict[str, Any]:
    """JSON has lists where the code has tuples."""
    return saved | {"at": saved["at"] and (float(saved["at"][0]), float(saved["at"][1]))}
