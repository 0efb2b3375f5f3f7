"""A position from the settings, or none."""

from pocketrec_agent.sensing.reading import Reading
from pocketrec_agent.sensing.settings import parse_position
from pocketrec_agent.sensors.base import Sensor, UnavailableError
from pocketrec_agent.sensors.location import reading_of
from pocketrec_shared.position import Fix


class Fixed(Sensor):
    def read(self) -> Reading:
        return reading_of(Fix(parse_position(self.settings.source[1]), accuracy_m=10.0, speed_mps=0.0))


class Nowhere(Sensor):
    def read(self) -> Reading:
        if self.settings.location == "none":
            raise UnavailableError("the settings ask for no position")
        remedy = 'start gpsd, or put a line such as location = "fixed:60.170,24.941" under [sensing] in agent.toml'
        raise UnavailableError("no source of positions was found", remedy)
