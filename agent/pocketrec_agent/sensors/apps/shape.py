"""The weakest evidence: the shape of an app's traffic over some seconds."""

from dataclasses import dataclass

from pocketrec_agent.sensors.apps.classes import CONVERSATIONAL, INTERACTIVE, NON_REAL_TIME, REAL_TIME, Verdict


@dataclass(frozen=True)
class Shape:
    """Both directions together. `two_way` is None where the directions cannot be told apart."""

    kbps: float
    packet_bytes: float
    longest_pause_s: float
    two_way: bool | None = None


def by_shape(shape: Shape) -> Verdict | None:
    """Rates that several classes share, such as 10 Mbit/s, get no class."""
    unbroken = shape.longest_pause_s < 1.0
    if unbroken and shape.kbps >= 15_000:
        return NON_REAL_TIME, "shape: unbroken, and faster than a stream needs"
    # Full packets are a transfer's, and a transfer goes one way.
    one_way = shape.packet_bytes >= 1000 if shape.two_way is None else not shape.two_way
    if unbroken and one_way and 48 <= shape.kbps <= 8000:
        return REAL_TIME, "shape: one way, at a steady pace"
    if shape.longest_pause_s < 0.5 and not one_way and 16 <= shape.kbps <= 250 and shape.packet_bytes <= 300:
        return CONVERSATIONAL, "shape: small packets both ways, without a pause"
    if shape.longest_pause_s >= 1.5 and 2 <= shape.kbps <= 500 and shape.packet_bytes >= 130:
        return INTERACTIVE, "shape: light bursts with pauses"
    return None
