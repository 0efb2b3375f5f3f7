"""When the server trains by itself, and how carefully it rolls the result out."""

import json
from dataclasses import asdict, dataclass

from pocketrec_server.store import facts
from pocketrec_server.store.database import Connection
from pocketrec_shared.errors import PocketRecError

_FACT = "policy"
_RANGES = {
    "min_events": (1, 10**9),
    "min_growth": (0, 10),
    "every_h": (0, 24 * 366),
    "at_hour": (0, 23),
    "first_share": (0, 1),
    "soak_min": (0, 30 * 24 * 60),
    "halt_share": (0, 1),
}


class PolicyError(PocketRecError):
    """A setting of the policy that is out of range."""


@dataclass(frozen=True)
class Policy:
    automatic: bool = True
    #: Enough is new when there are this many events since the last training, and this share of all before it.
    min_events: int = 50
    min_growth: float = 0.05
    #: The least time between two trainings.
    every_h: float = 6.0
    #: In place of those three: train each day at this hour of UTC, if anything is new.
    at_hour: int | None = None
    #: Whom an automatic release is tried on. With neither, it goes to everybody at once.
    first_group: str | None = None
    first_share: float = 0.1
    #: How long the trial lasts at least.
    soak_min: float = 30.0
    #: A trial halts when this share of the devices that have answered report a failure.
    halt_share: float = 0.2

    def __post_init__(self) -> None:
        for name, (lowest, highest) in _RANGES.items():
            if (value := getattr(self, name)) is not None and not lowest <= value <= highest:
                raise PolicyError(f"{name} must be from {lowest} to {highest}")


def policy(connection: Connection) -> Policy:
    return Policy(**json.loads(facts.fact(connection, _FACT) or "{}"))


def set_policy(connection: Connection, chosen: Policy) -> None:
    facts.set_fact(connection, _FACT, json.dumps(asdict(chosen)))
