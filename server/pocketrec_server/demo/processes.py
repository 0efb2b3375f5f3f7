"""The server and the agents, run as a user would run them."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Self

from pocketrec_shared.errors import PocketRecError

_TIMEOUT_S = 120
_STOP_TIMEOUT_S = 10


class DemoError(PocketRecError):
    """A step of the demo that failed, or did not end."""


class Program:
    """One program with one data folder. Leaving the `with` block stops its service."""

    def __init__(self, package: str, data_dir: Path, log: Path, settings: Mapping[str, str]) -> None:
        self._command = [sys.executable, "-P", "-m", f"{package}.cli", "--data", str(data_dir)]
        # The user's own settings, such as the URL of their real database, must not reach the demo.
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("POCKETREC_")}
        self._environment = {**inherited, **settings, "PYTHONUTF8": "1"}
        self._log = log
        self._service: subprocess.Popen[bytes] | None = None

    def run(self, *arguments: str) -> str:
        """The standard output of a command."""
        command = [*self._command, *arguments]
        done = subprocess.run(command, env=self._environment, capture_output=True, encoding="utf-8", check=False)
        if done.returncode:
            raise DemoError(f"`{arguments[0]}` failed: {done.stderr.strip()}")
        return done.stdout

    def start(self, *arguments: str) -> None:
        with self._log.open("wb") as log:
            self._service = subprocess.Popen(
                [*self._command, *arguments], env=self._environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def output(self) -> str:
        return self._log.read_text("utf-8", "replace")

    def wait_for[Found](self, what: str, condition: Callable[[], Found | None], timeout_s: float = _TIMEOUT_S) -> Found:
        """The first true value of `condition`. It gives up at once if this program's service has ended."""
        deadline_s = time.monotonic() + timeout_s
        while not (found := condition()):
            if self._service is None or self._service.poll() is not None or time.monotonic() > deadline_s:
                raise DemoError(f"gave up waiting for {what}. The log ends:\n{self.output()[-2000:]}")
            time.sleep(0.05)
        return found

    def stop(self) -> None:
        if self._service is not None:
            self._service.terminate()
            try:
                self._service.wait(_STOP_TIMEOUT_S)
            except subprocess.TimeoutExpired:
                self._service.kill()
                self._service.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
