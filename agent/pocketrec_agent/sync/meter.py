"""The link's delay, jitter and bandwidth, measured on exchanges that happen anyway."""

import time

from pocketrec_agent.sensing.reading import Link

#: A shorter download is over before TCP has found its speed.
MIN_DOWNLOAD_BYTES = 256 * 1024
BANDWIDTH_VALID_S = 3600
_WEIGHT_OF_NEWEST = 0.25


class Meter:
    """Delay is half a heartbeat's round trip, and jitter the change between two delays. Both are smoothed."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        """The next connection may be on another network."""
        self._delay_ms: float | None = None
        self._jitter_ms: float | None = None
        self._last_ms: float | None = None
        self._kbps: float | None = None
        self._kbps_until_s = 0.0

    def round_trip(self, seconds: float) -> None:
        delay_ms = seconds * 500
        if self._last_ms is not None:
            self._jitter_ms = _smoothed(self._jitter_ms, abs(delay_ms - self._last_ms))
        self._delay_ms, self._last_ms = _smoothed(self._delay_ms, delay_ms), delay_ms

    def download(self, size_bytes: int, seconds: float) -> None:
        if size_bytes >= MIN_DOWNLOAD_BYTES and seconds > 0:
            self._kbps = round(size_bytes * 8 / 1000 / seconds)
            self._kbps_until_s = time.monotonic() + BANDWIDTH_VALID_S

    def link(self) -> Link:
        return Link(self._delay_ms, self._jitter_ms, self._kbps if time.monotonic() < self._kbps_until_s else None)


def _smoothed(mean: float | None, newest: float) -> float:
    return round(newest if mean is None else mean + _WEIGHT_OF_NEWEST * (newest - mean), 2)
