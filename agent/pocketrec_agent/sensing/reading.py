"""What sensing exchanges with the service."""

from dataclasses import dataclass, field
from typing import Any

from pocketrec_shared.ranking.query import Feedback, Moment

#: What a sensor read, as JSON. Where there is nothing to read it is `{"unavailable": why, "remedy": how}`.
Reading = dict[str, Any]


@dataclass(frozen=True)
class Link:
    """Measured on the agent's own exchanges with its server."""

    delay_ms: float | None = None
    jitter_ms: float | None = None
    kbps: float | None = None


@dataclass(frozen=True)
class Sample:
    """Already reduced for privacy."""

    sensor: str
    data: Reading


@dataclass(frozen=True)
class Visit:
    """A stay at an item or the use of an app. `feedback` is exact, and only `outgoing` may leave the device."""

    feedback: Feedback
    outgoing: Moment | None


@dataclass(frozen=True)
class Sensed:
    samples: list[Sample] = field(default_factory=list)
    visits: list[Visit] = field(default_factory=list)
