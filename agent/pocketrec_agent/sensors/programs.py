"""Runs the helper programs that sensors read, none of which can be trusted to end."""

import atexit
import contextlib
import json
import os
import shutil
import signal
import subprocess
import threading
from typing import Any

from pocketrec_agent.sensors.base import UnavailableError

TIMEOUT_S = 5.0
#: Termux:API answers a missing permission by opening its dialog, so every retry nags.
PERMISSION_RETRY_S = 12 * 3600
TERMUX_REMEDY = (
    "install the Termux:API app from the same store as Termux, open it once, and run: pkg install termux-api"
)
DUMPSYS_REMEDY = (
    "once, from a computer, run: adb shell 'pm grant com.termux android.permission.DUMP; "
    "pm grant com.termux android.permission.PACKAGE_USAGE_STATS; appops set com.termux GET_USAGE_STATS allow'"
)

_running: set[int] = set()
#: Termux:API stalls when calls overlap.
_one_termux_call = threading.Lock()


def find(name: str) -> str | None:
    """An ordinary user's PATH lacks the folders of `iw` and `dumpsys`."""
    return shutil.which(name) or shutil.which(name, path="/usr/sbin:/sbin:/system/bin")


def run(name: str, *arguments: str, remedy: str = "", timeout_s: float = TIMEOUT_S) -> str:
    """What the program wrote to both streams, whatever its exit code: these programs fail with 0 as well."""
    path = find(name)
    if path is None:
        raise UnavailableError(f"{name} is not installed", remedy)
    with subprocess.Popen(
        [path, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=os.environ | {"LC_ALL": "C"},
        start_new_session=True,
    ) as process:
        _running.add(process.pid)
        try:
            return process.communicate(timeout=timeout_s)[0].decode(errors="replace")
        except subprocess.TimeoutExpired:
            _kill_group(process.pid)
            raise UnavailableError(f"{name} gave no answer in {timeout_s:g} s", remedy) from None
        finally:
            _running.discard(process.pid)


def termux(name: str, *arguments: str, timeout_s: float = TIMEOUT_S) -> str:
    with _one_termux_call:
        return run(name, *arguments, remedy=TERMUX_REMEDY, timeout_s=timeout_s)


def termux_json(
    name: str, *arguments: str, permission: str = "allow it in Android's settings", timeout_s: float = TIMEOUT_S
) -> dict[str, Any]:
    """Empty when the app answered that it has nothing, by silence or with `API_ERROR`."""
    output = termux(name, *arguments, timeout_s=timeout_s)
    try:
        answer = dict(json.loads(output.strip() or "{}"))
    except (ValueError, TypeError):
        raise UnavailableError(f"{name} gave an answer that is no JSON object", TERMUX_REMEDY) from None
    if "error" in answer:
        raise UnavailableError(f"Termux:API lacks a permission for {name}", permission, PERMISSION_RETRY_S)
    return {} if "API_ERROR" in answer else answer


def dumpsys(*arguments: str) -> str:
    output = run("dumpsys", *arguments, remedy="restart the phone", timeout_s=2 * TIMEOUT_S)
    if "Permission Denial" in output[:300]:
        raise UnavailableError("Termux lacks the permission to run dumpsys", DUMPSYS_REMEDY)
    if output.startswith("Can't find service"):
        raise UnavailableError(f"Android hides its {arguments[0]} service from Termux", DUMPSYS_REMEDY)
    return output


def _kill_group(pid: int) -> None:
    """The whole group, because a Termux helper's children outlive it and block later calls."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)


@atexit.register
def _kill_running() -> None:
    for pid in _running.copy():
        _kill_group(pid)
