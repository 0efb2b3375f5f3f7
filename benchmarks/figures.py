"""What a benchmark reports, and the timing that they share."""

import importlib
import os
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Figure:
    """One measurement. `theirs` is the peer's, in the same unit, and less is better."""

    work: str
    ours: float
    unit: str
    peer: str = ""
    theirs: float | None = None
    #: At most one goal: so many times less than the peer, at most so many times as much, or under so many units.
    faster: float | None = None
    within: float | None = None
    under: float | None = None

    def cells(self):
        if self.faster:
            goal, met = f"{self.faster:g} times less", self.ours * self.faster <= self.theirs
        elif self.within:
            goal, met = f"within {self.within:g} times", self.ours <= self.theirs * self.within
        elif self.under:
            goal, met = f"under {self._amount(self.under)}", self.ours < self.under
        else:
            goal, met = "", True
        compared = ("", "")
        if self.theirs is not None:
            ratio = self.ours / self.theirs if self.within else self.theirs / self.ours
            compared = (f"{self.peer}: {self._amount(self.theirs)}", f"{ratio:.2f}")
        return self.work, self._amount(self.ours), *compared, goal if met else f"{goal}: MISSED"

    def _amount(self, value):
        return f"{value:,.0f} {self.unit}" if value >= 100 else f"{value:.3g} {self.unit}"


def table_rows(benchmark, folders):
    return [figure.cells() for figure in importlib.import_module(f"benchmarks.{benchmark}").figures(folders)]


class NoDataError(Exception):
    """A benchmark's public data is not in the folders given."""


def find(folders, name):
    """A file or folder of that name, anywhere below `folders`."""
    for path in (path for folder in folders for path in Path(folder).rglob(name)):
        return path
    raise NoDataError(f"no {name} below the folders of --data")


def medians_s(repeats, *actions):
    """Wall-clock seconds. The actions take turns, so that a busy machine slows them alike."""
    times = [[] for _ in actions]
    for _ in range(repeats):
        for action, taken in zip(actions, times, strict=True):
            began = time.perf_counter()
            action()
            taken.append(time.perf_counter() - began)
    return [statistics.median(taken) for taken in times]


def whole_process(*command, **environment):
    """Runs a command to its end, and gives its wall-clock seconds and its peak memory in MB."""
    began = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), env=os.environ | environment, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return time.perf_counter() - began, usage.ru_maxrss / 1000
