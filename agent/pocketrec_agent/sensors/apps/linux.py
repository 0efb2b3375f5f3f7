"""The user's own apps on Linux, from /proc and the kernel's socket counters. It needs no root and sees no content."""

import contextlib
import os
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import psutil

from pocketrec_agent.sensing.reading import Reading
from pocketrec_agent.sensors.apps import classes
from pocketrec_agent.sensors.apps.desktop import installed_apps
from pocketrec_agent.sensors.apps.microphone import recording_pids
from pocketrec_agent.sensors.apps.shape import by_shape
from pocketrec_agent.sensors.apps.sockets import own_sockets
from pocketrec_agent.sensors.apps.traffic import TICK_S, Traffic, is_live
from pocketrec_agent.sensors.base import Sensor, UnavailableError

#: Six seconds. The watch ends after the first second when no app is using the network.
TICKS, FIRST_TICKS = 24, 4
#: A voice codec sends a packet every 20 to 60 ms: at least 3 in a tick, with some leeway.
CALL_PACKETS_A_TICK = 3
BUSY_KBPS = 2.0


class LinuxApps(Sensor):
    def read(self) -> Reading:
        if sys.platform != "linux":
            raise UnavailableError("apps are sensed on Linux and Android only")
        installed, watch = installed_apps(), Watch(self.settings.apps_under_pid)
        try:
            watch.run()
        except OSError as error:
            raise UnavailableError("the system forbids listing sockets") from error
        names = {name for name, traffic in watch.traffic.items() if traffic.live} | (watch.pids.keys() & installed)
        recording = recording_pids() if watch.datagrams else set()
        return {
            "active": [_describe(name, installed.get(name), watch, recording) for name in sorted(names)],
            "installed": [
                classes.entry(name, classes.by_name(name) or classes.by_categories(categories))
                for name, categories in sorted(installed.items())
            ],
        }


class Watch:
    """Samples the sockets of this user's processes, or of one process's descendants, at every tick."""

    def __init__(self, under_pid: int) -> None:
        self.pids: dict[str, list[int]] = defaultdict(list)
        self.traffic: dict[str, Traffic] = defaultdict(Traffic)
        #: UDP datagrams that the whole system had received and sent, at each tick.
        self.datagrams: list[tuple[int, int]] = []
        self.ticks = 0
        self._owners: dict[int, tuple[str, int] | None] = {}
        for pid in _descendants(under_pid) if under_pid else psutil.pids():
            with contextlib.suppress(OSError, psutil.Error):
                if pid != os.getpid() and Path(f"/proc/{pid}").stat().st_uid == os.getuid():
                    self.pids[psutil.Process(pid).name()].append(pid)
        self._find_owners(list(self.pids))

    def run(self) -> None:
        if not self._owners:
            return
        start = time.monotonic()
        for self.ticks in range(TICKS + 1):
            time.sleep(max(0.0, start + self.ticks * TICK_S - time.monotonic()))
            self._sample()
            if self.ticks >= FIRST_TICKS and not any(traffic.live for traffic in self.traffic.values()):
                break

    def steady_udp(self, name: str) -> tuple[bool, bool]:
        """Whether the app seems to receive, and to send, datagrams at a call's pace.

        The kernel counts them for the whole system only. They are put down to an app that has a UDP socket of no
        everyday use and that wakes as steadily as they come.
        """
        if not _steady(self.traffic[name].sleeps):
            return False, False
        return _steady([counts[0] for counts in self.datagrams]), _steady([counts[1] for counts in self.datagrams])

    def _sample(self) -> None:
        sockets = own_sockets()
        if new := {one.inode for one in sockets} - self._owners.keys():
            self._owners |= dict.fromkeys(new)
            if self.ticks:  # Reading every process's files again at each tick would cost too much.
                self._find_owners(list(self.traffic))
        callers: dict[str, set[int]] = defaultdict(set)
        for one in sockets:
            if owner := self._owners[one.inode]:
                self.traffic[owner[0]].add(self.ticks, one)
                if one.tcp is None and is_live(one):
                    callers[owner[0]].add(owner[1])
        if callers:
            self.datagrams.append(_datagrams())
        if len(self.datagrams) > 1 and sum(self.datagrams[-1]) - sum(self.datagrams[-2]) >= CALL_PACKETS_A_TICK:
            for name, pids in callers.items():
                self.traffic[name].sleeps.append(_sleeps(pids))

    def _find_owners(self, names: list[str]) -> None:
        for name in names:
            for pid in self.pids[name]:
                self._owners |= dict.fromkeys(_socket_inodes(pid), (name, pid))


def _describe(name: str, categories: list[str] | None, watch: Watch, recording: set[int]) -> Reading:
    traffic = watch.traffic[name]
    receives, sends = watch.steady_udp(name)
    # A UDP socket that lies unused, as a softphone's does between calls, says nothing by its marking.
    marks = {one.dscp for one in traffic.live if one.tcp or receives or sends}
    ports = {port for one in traffic.live for port in (one.remote_port, 0 if one.tcp else one.local_port)}
    calling = not recording.isdisjoint(watch.pids[name]) and any(one.tcp is None for one in traffic.live)
    shape = traffic.shape(watch.ticks)
    verdict = (
        classes.by_dscp(marks)
        or (classes.VOICE_STREAM if calling else None)
        or classes.by_name(name)
        or classes.by_categories(categories or ())
        or classes.by_ports(ports)
        or (shape and by_shape(shape))
        or ((classes.CONVERSATIONAL, "shape: steady UDP both ways") if receives and sends and not shape else None)
        or ((classes.REAL_TIME, "shape: steady UDP one way") if receives != sends and not shape else None)
    )
    measures = traffic.measures(watch.ticks)
    busy = calling or receives or sends or measures.get("kbps", 0) >= BUSY_KBPS
    return classes.entry(name, verdict) | {"open": categories is not None, "busy": busy} | measures


def _steady(counts: list[int]) -> bool:
    steps = [later - earlier for earlier, later in pairwise(counts)]
    return len(steps) >= TICKS / 2 and sum(step >= CALL_PACKETS_A_TICK for step in steps) >= 0.9 * len(steps)


def _descendants(pid: int) -> Iterator[int]:
    with contextlib.suppress(OSError):
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in map(int, children.read_text().split()):
                yield child
                yield from _descendants(child)


def _socket_inodes(pid: int) -> Iterator[int]:
    with contextlib.suppress(OSError), os.scandir(f"/proc/{pid}/fd") as files:
        for file in files:
            with contextlib.suppress(OSError):
                target = os.readlink(file.path)  # noqa: PTH115 (a desktop has thousands, and a Path for each is slow)
                if target.startswith("socket:["):
                    yield int(target[8:-1])


def _sleeps(pids: set[int]) -> int:
    """Over all threads, since calls run on one of their own."""
    total = 0
    for pid in pids:
        with contextlib.suppress(OSError):
            for thread in Path(f"/proc/{pid}/task").iterdir():
                total += int((thread / "status").read_bytes().partition(b"\nvoluntary_ctxt_switches:")[2].split()[0])
    return total


def _datagrams() -> tuple[int, int]:
    lines = Path("/proc/net/snmp").read_text().splitlines()
    counts = dict(zip(*(line.split() for line in lines if line.startswith("Udp:")), strict=True))
    with contextlib.suppress(FileNotFoundError):
        counts |= dict(line.split() for line in Path("/proc/net/snmp6").read_text().splitlines())
    received, sent = (int(counts[name]) + int(counts.get(f"Udp6{name}", 0)) for name in ("InDatagrams", "OutDatagrams"))
    return received, sent
