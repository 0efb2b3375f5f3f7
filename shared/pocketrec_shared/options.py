"""The flat options of a list, as a command line or a Python call gives them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypedDict, Unpack

from pocketrec_shared.ranking.query import USUAL_LIMITS, Limits, Moment, Query


class ListOptions(TypedDict, total=False):
    """`Query`, `Limits` and `Moment` say what each means. None is the same as leaving one out."""

    offset: int
    tilt: Mapping[str, float]
    radius_km: float | None
    categories: Sequence[str]
    max_price: float | None
    open_now: bool
    exclude: Sequence[str]
    repeats: bool | None
    repeats_by_category: Mapping[str, bool]
    link_kbps: float | None
    memory_mb: float | None


def build_query(moment: Moment, k: int = 10, **options: Unpack[ListOptions]) -> Query:
    """A stated link speed or memory overrules the moment's."""
    if not options:
        return Query(moment, k=k)
    if unknown := options.keys() - ListOptions.__annotations__.keys():
        raise TypeError(f"there is no option {min(unknown)!r}: choose from {', '.join(ListOptions.__annotations__)}")
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    device = {name: given.pop(name) for name in ("link_kbps", "memory_mb") if name in given}
    page = {name: given.pop(name) for name in ("offset", "tilt") if name in given}
    return Query(
        replace(moment, **device) if device else moment, Limits(**given) if given else USUAL_LIMITS, k=k, **page
    )
