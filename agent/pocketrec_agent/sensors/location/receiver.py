"""A GPS receiver on a serial port, with no gpsd in between."""

import errno
import time
from collections.abc import Iterator

import serial

from pocketrec_agent.sensing.reading import Reading
from pocketrec_agent.sensors.base import Sensor, UnavailableError
from pocketrec_agent.sensors.location import no_fix, reading_of
from pocketrec_agent.sensors.location.nmea import epochs

WAIT_S = 4.0
DEFAULT_BAUD = 9600


class SerialReceiver(Sensor):
    """Stays open, since some receivers restart when their port closes."""

    _port: serial.Serial | None = None

    def read(self) -> Reading:
        device, _, baud = self.settings.source[1].partition("@")
        heard, best = 0, None
        try:
            self._port = self._port or serial.Serial(device, int(baud or DEFAULT_BAUD), timeout=0.5)
            for heard, epoch in enumerate(epochs(_fresh_lines(self._port)), start=1):
                best = epoch.fix or best
                if best and heard > 1:  # The first second may have been joined half way.
                    break
        except (OSError, ValueError) as error:
            self.close()
            if getattr(error, "errno", None) == errno.EACCES:
                remedy = "run: sudo usermod -aG dialout $USER, and log in again"
                raise UnavailableError("this user may not open the serial port", remedy) from error
            raise UnavailableError("the serial port cannot be read", f"check {device} ({error})") from error
        if not heard:
            remedy = f"try another speed, such as serial:{device}@4800, and stop gpsd if it has the port"
            raise UnavailableError("no NMEA sentences arrive on the serial port", remedy)
        if best is None:
            raise no_fix()
        return reading_of(best)

    def close(self) -> None:
        port, self._port = self._port, None
        if port:
            port.close()


def _fresh_lines(port: serial.Serial) -> Iterator[str]:
    port.read(port.in_waiting)  # Unlike a flush, this fails with an OSError when the receiver is unplugged.
    port.reset_input_buffer()
    deadline = time.monotonic() + WAIT_S
    while time.monotonic() < deadline:
        yield port.readline(256).decode("ascii", errors="replace")
