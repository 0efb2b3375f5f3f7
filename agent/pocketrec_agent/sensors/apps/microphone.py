"""Which processes are recording, from PulseAudio or PipeWire. With a UDP socket, that is a call."""

import re

from pocketrec_agent.sensors.base import UnavailableError
from pocketrec_agent.sensors.programs import run


def recording_pids() -> set[int]:
    try:
        streams = run("pactl", "list", "source-outputs").split("Source Output #")
    except UnavailableError:  # A device without a sound server has the other evidence.
        return set()
    running = (stream for stream in streams if "Corked: no" in stream)
    return {int(pid) for stream in running for pid in re.findall(r'application\.process\.id = "(\d+)"', stream)}
