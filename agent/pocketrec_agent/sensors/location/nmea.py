"""NMEA 0183 sentences, merged into one fix for each second that the receiver reports."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime

import pynmea2

from pocketrec_agent.sensors.location import ASSUMED_ACCURACY_M, CORRECTED_RANGE_ERROR_M, RANGE_ERROR_M
from pocketrec_shared.position import Fix, is_position

#: Loggers put their own stamps and quotes around a sentence. Without its checksum it may be cut short.
SENTENCE = re.compile(r"\$[A-Z]{2}(?:GGA|RMC|GLL),[^*$]{1,120}\*[0-9A-Fa-f]{2}")
MPS_PER_KNOT = 1852 / 3600
DIFFERENTIAL = 2


@dataclass
class Epoch:
    """`day` is None until an RMC sentence has given one. `fix` is None when any sentence said that there is none."""

    second_of_day: float
    day: date | None = None
    at: tuple[float, float] | None = None
    accuracy_m: float = ASSUMED_ACCURACY_M
    speed_mps: float | None = None
    valid: bool = True

    @property
    def fix(self) -> Fix | None:
        return Fix(self.at, self.accuracy_m, self.speed_mps) if self.valid and self.at else None

    @property
    def time_s(self) -> float | None:
        if self.day is None:
            return None
        return datetime(self.day.year, self.day.month, self.day.day, tzinfo=UTC).timestamp() + self.second_of_day


def epochs(lines: Iterable[str]) -> Iterator[Epoch]:
    """Damaged sentences are skipped: a serial line has some, and the next second repeats them."""
    epoch = None
    for text in (text for line in lines for text in SENTENCE.findall(line)):
        try:
            sentence = pynmea2.parse(text, check=True)
            clock = sentence.timestamp
            # A receiver that has just started knows no time either.
            second = clock.hour * 3600 + clock.minute * 60 + clock.second + clock.microsecond / 1e6 if clock else -1
            if epoch is None or second != epoch.second_of_day or clock is None:
                if epoch:
                    yield epoch
                # Some receivers give speed and dilution every other second only.
                recent = epoch if epoch and epoch.valid and 0 < second - epoch.second_of_day <= 2 else Epoch(second)
                epoch = Epoch(second, accuracy_m=recent.accuracy_m, speed_mps=recent.speed_mps)
            _merge(epoch, sentence)
        except (ValueError, TypeError, AttributeError):  # pynmea2 hands a field that it cannot convert over as text.
            continue
    if epoch:
        yield epoch


def _merge(epoch: Epoch, sentence: pynmea2.NMEASentence) -> None:
    kind = sentence.sentence_type
    if kind == "RMC" and isinstance(sentence.datestamp, date):
        epoch.day = sentence.datestamp
    # Qualities above 5 are dead reckoning, typed in or simulated.
    has_fix = 1 <= (sentence.gps_qual or 0) <= 5 if kind == "GGA" else sentence.status == "A"
    if not (has_fix and sentence.lat and sentence.lon and is_position(sentence.latitude, sentence.longitude)):
        epoch.valid = False
        return
    epoch.at = (sentence.latitude, sentence.longitude)
    if kind == "RMC" and sentence.spd_over_grnd is not None:
        epoch.speed_mps = float(sentence.spd_over_grnd) * MPS_PER_KNOT
    if kind == "GGA" and (dilution := float(sentence.horizontal_dil or 0)) > 0:
        epoch.accuracy_m = dilution * (CORRECTED_RANGE_ERROR_M if sentence.gps_qual == DIFFERENTIAL else RANGE_ERROR_M)
