"""Synthetic tracks, a receiver on a pseudo-terminal, and stand-ins for Android's programs."""

import contextlib
import json
import math
import os
import pty
import threading
import tty
from datetime import UTC, datetime
from functools import reduce
from itertools import cycle

from pocketrec_shared.files import write_atomically
from pocketrec_shared.position import METRES_PER_DEGREE

HOME_AT = (60.17, 24.94)
#: 2026-05-04 00:00 UTC.
MONDAY_S = 1_777_852_800


def moved(at, north_m=0.0, east_m=0.0):
    return at[0] + north_m / METRES_PER_DEGREE, at[1] + east_m / METRES_PER_DEGREE / math.cos(math.radians(at[0]))


def journey(start_s, start, *legs, step_s=30):
    """(time, position) along legs of (destination, minutes). A leg to where it begins is a stay."""
    yield start_s, start
    for end, minutes in legs:
        steps = round(minutes * 60 / step_s)
        for step in range(1, steps + 1):
            yield start_s + step * step_s, tuple(a + (b - a) * step / steps for a, b in zip(start, end, strict=True))
        start_s, start = start_s + steps * step_s, end


def write_gpx(path, points):
    body = "".join(
        f'<trkpt lat="{lat:.7f}" lon="{lon:.7f}"><time>{datetime.fromtimestamp(t, UTC).isoformat()}</time></trkpt>\n'
        for t, (lat, lon) in points
    )
    path.write_text(f'<gpx xmlns="http://www.topografix.com/GPX/1/1"><trk><trkseg>\n{body}</trkseg></trk></gpx>\n')
    return f"gpx:{path}"


def sentence(body):
    return f"${body}*{reduce(lambda total, char: total ^ ord(char), body, 0):02X}\r\n"


def nmea_second(second, *, fix=True):
    """Ten knots at 60°10.2'N 24°56.4'E, with the speed in the later of the two sentences."""
    clock, where = f"12{second // 60:02}{second % 60:02}.00", "6010.2000,N,02456.4000,E" if fix else ",,,"
    return sentence(f"GPGGA,{clock},{where},{int(fix)},08,1.0,10.0,M,18.0,M,,") + sentence(
        f"GPRMC,{clock},{'A' if fix else 'V'},{where},10.0,90.0,040526,,"
    )


@contextlib.contextmanager
def receiver(chunks, every_s=0.02):
    """The path of a serial port on which the chunks arrive, round and round."""
    master, slave = pty.openpty()
    tty.setraw(slave)
    os.set_blocking(master, False)
    stop = threading.Event()

    def talk():
        for chunk in cycle(chunks):
            if stop.wait(every_s):
                return
            with contextlib.suppress(BlockingIOError):
                os.write(master, chunk.encode())
                os.read(master, 4096)  # gpsd probes for makes of receiver.

    thread = threading.Thread(target=talk)
    thread.start()
    try:
        yield os.ttyname(slave)
    finally:
        stop.set()
        thread.join()
        os.close(master)
        os.close(slave)


class Programs:
    """A folder of stand-in programs that record their calls."""

    HANG = object()

    def __init__(self, folder):
        self.folder, self._answers = folder, {}
        folder.mkdir(parents=True)

    def answer(self, command, output=""):
        """Calls that begin with `command` print `output`. A hang leaves a child behind, as Termux's helpers do."""
        name, _, arguments = command.partition(" ")
        answers = self._answers.setdefault(name, {})
        if output is self.HANG:
            answers[arguments] = f"sleep 600 & echo $! >>'{self.folder}/children'; wait"
        else:
            path = self.folder / f"{command.replace('/', '')}.out"
            write_atomically(path, (output if isinstance(output, str) else json.dumps(output, indent=2)).encode())
            answers[arguments] = f"cat '{path}'"
        cases = "".join(f"'{start}'*) {answers[start]};;\n" for start in sorted(answers, reverse=True))
        record = f"printf '%s\\0' {name} \"$@\" --end >>'{self.folder}/calls'"
        script, text = self.folder / name, f'#!/bin/sh\n{record}\ncase "$*" in\n{cases}esac\n'
        if not script.exists() or script.read_text() != text:  # A sensor's thread may be running it.
            script.write_text(text)
            script.chmod(0o755)

    def calls(self, name):
        path = self.folder / "calls"
        calls = [call.split("\0") for call in path.read_text().split("\0--end\0")] if path.exists() else []
        return [call[1:] for call in calls if call[0] == name]

    def children(self):
        path = self.folder / "children"
        return [int(pid) for pid in path.read_text().split()] if path.exists() else []
