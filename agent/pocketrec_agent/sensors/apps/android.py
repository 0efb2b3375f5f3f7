"""Apps on Android, from dumpsys. It gives each app's bandwidth, but no delay, jitter or response time."""

import contextlib
import re
import time

from pocketrec_agent.sensing.reading import Reading
from pocketrec_agent.sensors.apps import classes
from pocketrec_agent.sensors.base import Sensor, UnavailableError
from pocketrec_agent.sensors.programs import dumpsys, run

FIRST_WATCH_S = 2.0
PACKAGES_LIFE_S = 3600
BUSY_KBPS = 16.0
#: Lower user ids are the system's own.
FIRST_APP_UID = 10_000
AUDIO_USAGES = {
    "USAGE_VOICE_COMMUNICATION": classes.VOICE_STREAM,
    "USAGE_MEDIA": (classes.REAL_TIME, "live: media playing"),
}


class AndroidApps(Sensor):
    _packages: tuple[float, dict[int, str], list[str]] | None = None
    _counters: tuple[float, dict[int, int]] | None = None

    def read(self) -> Reading:
        foreground = _foreground(dumpsys("usagestats"))
        by_uid, installed = self._read_packages()
        # SELinux may hide some services while the others work.
        playing: dict[str, classes.Verdict] = {}
        with contextlib.suppress(UnavailableError):
            playing = {by_uid[uid]: verdict for uid, verdict in _playing(dumpsys("audio")).items() if uid in by_uid}
        kbps: dict[str, float] = {}
        with contextlib.suppress(UnavailableError):
            kbps = {by_uid[uid]: rate for uid, rate in self._rates_kbps().items() if uid in by_uid}
        names = {*playing, *foreground, *(name for name, rate in kbps.items() if rate >= BUSY_KBPS)}
        return {
            "active": [
                classes.entry(name, playing.get(name) or classes.by_name(name))
                | {"open": name in foreground and name in installed, "busy": True, "kbps": kbps.get(name)}
                for name in sorted(names)
            ],
            "installed": [classes.entry(name, classes.by_name(name)) for name in installed],
        }

    def _read_packages(self) -> tuple[dict[int, str], list[str]]:
        """Every app's package by user id, and the apps that the person installed or that are known."""
        if self._packages is None or time.monotonic() - self._packages[0] > PACKAGES_LIFE_S:
            every, own = (run("pm", "list", "packages", flag, timeout_s=10) for flag in ("-U", "-3"))
            pairs = re.findall(r"^package:(\S+) uid:(\d+)", every, re.MULTILINE)
            by_uid = {int(uid): name for name, uid in pairs if int(uid) >= FIRST_APP_UID}
            installed = {*re.findall(r"^package:(\S+)", own, re.MULTILINE), *filter(classes.by_name, by_uid.values())}
            self._packages = time.monotonic(), by_uid, sorted(installed)
        return self._packages[1:]

    def _rates_kbps(self) -> dict[int, float]:
        """Since the last reading."""
        if self._counters is None:
            self._counters = time.monotonic(), _bytes_by_uid()
            time.sleep(FIRST_WATCH_S)
        (before_s, before), self._counters = self._counters, (time.monotonic(), _bytes_by_uid())
        now_s, now = self._counters
        return {uid: round(max(0, now[uid] - before.get(uid, 0)) / 125 / (now_s - before_s), 1) for uid in now}


def _foreground(usage: str) -> list[str]:
    """The first user's apps that came to the front and have not left it: two on a split screen."""
    first_user = re.split(r"^\s*user=\d+", usage, flags=re.MULTILINE)[:2][-1]
    resumed: dict[tuple[str, str], None] = {}
    for kind, package, activity in re.findall(r'time="[^"]+" type=(\w+) package=(\S+)(?: class=(\S+))?', first_user):
        if kind in ("ACTIVITY_RESUMED", "MOVE_TO_FOREGROUND"):
            resumed[package, activity] = None
        elif kind in ("ACTIVITY_PAUSED", "MOVE_TO_BACKGROUND"):
            resumed.pop((package, activity), None)
        elif kind in ("SCREEN_NON_INTERACTIVE", "DEVICE_STARTUP"):
            resumed.clear()
    return [package for package, _ in resumed]


def _playing(audio: str) -> dict[int, classes.Verdict]:
    started = re.findall(r"u/pid:(\d+)/\d+ state:started .*?usage=(\w+)", audio)
    # A call comes last, to win over music from the same app.
    return {int(uid): AUDIO_USAGES[usage] for usage in reversed(AUDIO_USAGES) for uid, got in started if got == usage}


def _bytes_by_uid() -> dict[int, int]:
    for service in (("netstats",), ("netd", "trafficcontroller")):
        table = re.search(
            r"^\s*uid rxBytes rxPackets txBytes txPackets\s*\n([-\d\s]*)", dumpsys(*service), re.MULTILINE
        )
        if table:
            rows = (row for row in map(str.split, table[1].splitlines()) if len(row) == 5)
            return {int(row[0]): int(row[1]) + int(row[3]) for row in rows}
    raise UnavailableError("dumpsys has no traffic counters")
