"""When something happened, noted so that it can be put right if the wall clock turns out to have been wrong."""

import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

#: How soon the service notices what another process has queued or asked for.
TICK_S = 1.0
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
_SYNCHRONISED = Path("/run/systemd/timesync/synchronized")


@dataclass(frozen=True)
class Stamp:
    """`boot` is None for a stated time, and on a system that has no boot id. Those times are never changed."""

    time_s: float
    boot: str | None = None
    #: Seconds since that boot, sleep included.
    uptime_s: float = 0.0

    @classmethod
    def now(cls) -> Self:
        boot = _boot_id()
        return cls(time.time(), boot, time.clock_gettime(time.CLOCK_BOOTTIME) if boot else 0.0)


def wall_clock_is_synchronised() -> bool:
    return _SYNCHRONISED.exists()


@cache
def _boot_id() -> str | None:
    try:
        return _BOOT_ID.read_text().replace("-", "")[:16]
    except OSError:
        return None
