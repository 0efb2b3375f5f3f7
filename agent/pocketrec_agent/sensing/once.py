"""One reading of the sensors, for a command. It saves nothing, so it may run beside the service."""

from pathlib import Path

from pocketrec_agent.assigned import as_assigned
from pocketrec_agent.sensing.current import known_places
from pocketrec_agent.sensing.picture import Picture
from pocketrec_agent.sensing.settings import SensingSettings
from pocketrec_agent.sensing.state import State
from pocketrec_agent.sensing.workers import read_once

#: Enough for Termux to try each source of positions in turn.
WAIT_S = 35.0


def take_picture(
    data_dir: Path, settings: SensingSettings, *, kiosk: bool, wait_s: float = WAIT_S, topics: tuple[str, ...] = ()
) -> Picture:
    """Of every sensor that is on, or of those of `topics` alone."""
    state, settings = State(data_dir), as_assigned(data_dir, settings)
    choices = state.choices()
    picture = Picture(settings, choices, known_places(state, choices, settings, kiosk=kiosk), kiosk=kiosk)
    picture.readings = read_once(settings, picture.policy, wait_s, topics)
    if "location" in picture.readings:
        picture.locate(picture.readings["location"])
    return picture
