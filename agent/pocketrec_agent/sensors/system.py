"""Processor, memory, storage and the class of device."""

import os
import platform
import shutil
import time
from pathlib import Path

import psutil

from pocketrec_agent.sensing.reading import Reading
from pocketrec_agent.sensors.base import Sensor, on_android, optional

BOARD_MODEL = Path("/proc/device-tree/model")
MB = 2**20


class System(Sensor):
    _load_primed = False

    def read(self) -> Reading:
        return {
            "class": _device_class(),
            "os": "Android" if on_android() else platform.system(),
            "architecture": platform.machine(),
            "cpu_cores": optional(os.cpu_count),
            "cpu_mhz": optional(_cpu_mhz),
            "cpu_load_percent": optional(self._load_percent),
            "memory_mb": optional(lambda: psutil.virtual_memory().total // MB),
            "memory_free_mb": optional(lambda: psutil.virtual_memory().available // MB),
            "storage_mb": optional(lambda: shutil.disk_usage(Path.home()).total // MB),
            "storage_free_mb": optional(lambda: shutil.disk_usage(Path.home()).free // MB),
        }

    def _load_percent(self) -> float:
        """psutil reports the load since this thread last asked, so its first answer means nothing."""
        if not self._load_primed:
            psutil.cpu_percent()
            time.sleep(0.1)
            self._load_primed = True
        return psutil.cpu_percent()


def _cpu_mhz() -> int | None:
    frequency = psutil.cpu_freq()
    return (frequency and round(frequency.max or frequency.current)) or None


def _device_class() -> str:
    if on_android():
        return "phone"
    if isinstance(optional(psutil.sensors_battery), tuple):
        return "laptop"
    return "board" if BOARD_MODEL.exists() else "desktop"
