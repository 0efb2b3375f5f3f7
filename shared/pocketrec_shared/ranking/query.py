"""What a host is asked, and what it is told of the person's own doings."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real

from pocketrec_shared.actions import Action
from pocketrec_shared.context import full_context
from pocketrec_shared.errors import QueryError

CRITERIA = ("taste", "similar", "people", "habit", "near", "fit", "price")
#: Taken together they are `match`. The score is match + people + near.
MATCH = ("taste", "similar", "habit", "fit", "price")
SKYLINE = ("match", "people", "near")
#: What a tilt or a trade-off may name.
AXES = ("match", *CRITERIA)
MAX_TILT = 10.0
#: Scoring this many items in full takes some 50 ms.
SCANNED_AT_ONCE = 50_000
#: 9999-01-01, so that every time has a local date.
MAX_TIME_S = 253_370_764_800


def _require_amounts(**amounts: float | None) -> None:
    for name, amount in amounts.items():
        if amount is not None and not (isinstance(amount, Real) and 0 <= float(amount) < math.inf):
            raise QueryError(f"{name} must be a number, 0 or more")


@dataclass(frozen=True)
class Moment:
    """Where, when and in what context. Anything may be unknown.

    `context` holds only what was stated or sensed: the ranker adds `daypart`, `weekday` and `month` from the time.
    `link_kbps` is 0 on a dead link.
    """

    at: tuple[float, float] | None = None
    time_s: int | None = None
    utc_offset_s: int = 0
    context: Mapping[str, str] = field(default_factory=dict)
    link_kbps: float | None = None
    memory_mb: float | None = None

    def __post_init__(self) -> None:
        if self.at is not None and not (abs(self.at[0]) <= 90 and abs(self.at[1]) <= 180):
            raise QueryError(f"{self.at[0]},{self.at[1]} is no position: latitude is -90 to 90, longitude -180 to 180")
        if self.time_s is not None and not -(2**35) < self.time_s < MAX_TIME_S:
            raise QueryError(f"{self.time_s} is no time in Unix seconds")
        _require_amounts(link_kbps=self.link_kbps, memory_mb=self.memory_mb)

    @cached_property
    def full_context(self) -> Mapping[str, str]:
        return full_context(self.context, self.time_s, self.utc_offset_s)


@dataclass(frozen=True)
class Limits:
    """Hard limits. An item of unknown position or price cannot meet a limit on it; unknown hours count as open.

    `repeats` says whether items that the person knows may come again, and `repeats_by_category` overrules it.
    Both default to what the release was trained with.
    """

    radius_km: float | None = None
    categories: Sequence[str] = ()
    max_price: float | None = None
    open_now: bool = True
    exclude: Sequence[str] = ()
    repeats: bool | None = None
    repeats_by_category: Mapping[str, bool] = field(default_factory=dict)

    def __post_init__(self) -> None:
        _require_amounts(radius_km=self.radius_km, max_price=self.max_price)
        if isinstance(self.categories, str) or isinstance(self.exclude, str):
            raise QueryError("categories and exclude are lists of names, not one name")
        if not all(flag in (True, False) for flag in self.repeats_by_category.values()):
            raise QueryError("repeats_by_category maps each category to True or False")


USUAL_LIMITS = Limits()


@dataclass(frozen=True)
class Query:
    """A page of a list. `tilt` multiplies criteria: 0 ignores one, 2 doubles it."""

    moment: Moment = Moment()
    limits: Limits = USUAL_LIMITS
    tilt: Mapping[str, float] = field(default_factory=dict)
    k: int = 10
    offset: int = 0

    def __post_init__(self) -> None:
        if self.k < 1 or self.offset < 0:
            raise QueryError("k must be 1 or more, and offset 0 or more")
        if self.limits.radius_km is not None and self.moment.at is None:
            raise QueryError("a radius needs a position, and none is known")
        for name, factor in self.tilt.items():
            if name not in AXES:
                raise QueryError(f"there is no criterion {name!r}: choose from {', '.join(AXES)}")
            if not (isinstance(factor, Real) and 0 <= float(factor) <= MAX_TILT):
                raise QueryError(f"the tilt of {name} must be from 0 to {MAX_TILT:g}")


@dataclass(frozen=True)
class Feedback:
    """One of the person's own events."""

    item: str
    action: Action = Action.CHOOSE
    rating: float | None = None
    moment: Moment = Moment()
