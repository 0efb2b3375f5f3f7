"""What every sensor is, and how it says that it has nothing."""

import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from pocketrec_agent.sensing.reading import Reading
from pocketrec_agent.sensing.settings import SensingSettings
from pocketrec_shared.errors import PocketRecError


class UnavailableError(PocketRecError):
    """`because` may reach the server, so it names no path, address or app. `remedy` stays on the device.

    With no remedy, nothing is wrong: a desktop has no battery. `retry_s` is the least wait before the next try.
    """

    def __init__(self, because: str, remedy: str = "", retry_s: float = 0.0) -> None:
        super().__init__(f"{because}: {remedy}" if remedy else because)
        self.reading: Reading = {"unavailable": because} | ({"remedy": remedy} if remedy else {})
        self.retry_s = retry_s


class Sensor(ABC):
    """Made, read and closed on a thread of its own, so it may block and may raise."""

    def __init__(self, settings: SensingSettings) -> None:
        self.settings = settings

    @abstractmethod
    def read(self) -> Reading: ...

    def close(self) -> None:  # noqa: B027 (most sensors hold nothing open)
        """Also called after a crash, before the sensor is made again."""


def on_android() -> bool:
    """Before Python 3.13, Termux's Python called its platform Linux."""
    return sys.platform == "android" or "ANDROID_ROOT" in os.environ


def optional(read: Callable[[], Any]) -> Any:
    """One field of a reading. Android forbids many that Linux allows."""
    try:
        value = read()
    except PermissionError:
        return UnavailableError("the system forbids reading it").reading
    except (OSError, NotImplementedError, AttributeError):  # psutil lacks some functions on some systems.
        value = None
    return UnavailableError("the system does not report it").reading if value is None else value
