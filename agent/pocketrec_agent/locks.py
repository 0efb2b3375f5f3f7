"""Locks between the processes that share a data folder. The system frees one when its holder dies."""

from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

#: Held for as long as `run` runs.
SERVICE = "service"
#: Held by whoever speaks to the server: the broker allows a device one connection.
EXCHANGE = "exchange"
INSTALL = "install"
#: Held while the database's file is made or replaced.
REBUILD = "rebuild"


def lock(data_dir: Path, name: str) -> BaseFileLock:
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    return FileLock(data_dir / f"{name}.lock")


def try_acquire(wanted: BaseFileLock, timeout_s: float = 0) -> bool:
    try:
        wanted.acquire(timeout_s)
    except Timeout:
        return False
    return True


def service_is_running(data_dir: Path) -> bool:
    if not data_dir.exists():
        return False
    probe = lock(data_dir, SERVICE)
    free = try_acquire(probe)
    probe.release()
    return not free
