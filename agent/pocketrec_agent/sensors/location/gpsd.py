"""Positions from gpsd, over its JSON protocol (gpsd_json(5))."""

import json
import socket
import time
from collections.abc import Iterator
from typing import Any, BinaryIO

from pocketrec_agent.sensing.reading import Reading
from pocketrec_agent.sensing.settings import SensingSettings
from pocketrec_agent.sensors.base import Sensor, UnavailableError
from pocketrec_agent.sensors.location import ASSUMED_ACCURACY_M, no_fix, reading_of
from pocketrec_shared.position import Fix, is_position

WAIT_S = 5.0
MAX_LINE_BYTES = 65_536


class Gpsd(Sensor):
    """Stays connected, since gpsd powers an unwatched receiver down, but takes reports only while it reads."""

    def __init__(self, settings: SensingSettings) -> None:
        super().__init__(settings)
        host, _, port = settings.source[1].partition(":")
        self._address = (host or "localhost", int(port or 2947))
        self._stream: BinaryIO | None = None

    def read(self) -> Reading:
        try:
            fix = first_fix(self._reports())
            self._watch(reports=False)
        except TimeoutError:
            self.close()
            raise UnavailableError("gpsd hears no receiver", "plug one in, and check it with: gpspipe -w") from None
        except (OSError, ValueError) as error:
            self.close()
            remedy = "start it on {}:{}, as with: sudo systemctl start gpsd".format(*self._address)
            raise UnavailableError("gpsd does not answer", remedy) from error
        if fix is None:
            raise no_fix()
        return reading_of(fix)

    def close(self) -> None:
        stream, self._stream = self._stream, None
        if stream:
            stream.close()

    def _watch(self, *, reports: bool) -> BinaryIO:
        if self._stream is None:
            with socket.create_connection(self._address, WAIT_S) as connection:
                self._stream = connection.makefile("rwb")  # type: ignore[assignment]
        assert self._stream
        self._stream.write(f"?WATCH={json.dumps({'enable': True, 'json': reports})}\n".encode())
        self._stream.flush()
        return self._stream

    def _reports(self) -> Iterator[dict[str, Any]]:
        stream, deadline, watching = self._watch(reports=True), time.monotonic() + WAIT_S, False
        while time.monotonic() < deadline:
            report = json.loads(stream.readline(MAX_LINE_BYTES))
            # What comes before gpsd confirms the request is left over from the last reading.
            if report.get("class") == "WATCH":
                watching = report.get("json", False)
            elif watching and report.get("class") == "TPV":
                yield report


def first_fix(reports: Iterator[dict[str, Any]]) -> Fix | None:
    """gpsd may report a second several times, the first with a wrong speed. It is whole once the next begins."""
    merged: dict[str, Any] = {}
    for report in reports:
        if report.get("mode", 0) < 2 or not is_position(report.get("lat", 0), report.get("lon", 0)):
            continue
        if "time" in merged and report.get("time", merged["time"]) != merged["time"]:
            break
        merged |= report
    if not merged:
        return None
    accuracy_m = merged.get("eph") or max(merged.get("epx", 0), merged.get("epy", 0)) or ASSUMED_ACCURACY_M
    return Fix((merged["lat"], merged["lon"]), accuracy_m, merged.get("speed"))
