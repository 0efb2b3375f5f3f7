"""Everything that a model may learn from, as columns. Users, items, tags and context values are numbered from 0."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from pocketrec_shared.context import DAYPART_OF_HOUR, MONTHS, WEEKDAYS
from pocketrec_shared.ranking.history import NO_TIME as NO_TIME
from pocketrec_shared.ranking.query import Moment

if TYPE_CHECKING:
    from pocketrec_server.learning.models.base import Cases

Array = NDArray[Any]
MISSING = -1
#: Nothing that ships may rest on fewer people than this.
MIN_CONTRIBUTORS = 3


def pair_keys(first: Array, second: Array) -> Array:
    """One number for each pair of indices."""
    keys: Array = (first.astype(np.int64) << 32) + second
    return keys


@dataclass(frozen=True)
class _Rows:
    user: NDArray[np.int32]

    def __len__(self) -> int:
        return len(self.user)

    def take(self, rows: Array) -> Self:
        """The rows that an index array or a mask picks. Nothing is copied for a mask that picks all."""
        if isinstance(rows, np.ndarray) and rows.dtype == bool and rows.all():
            return self
        return replace(self, **{column.name: getattr(self, column.name)[rows] for column in fields(self)})


@dataclass(frozen=True)
class Events(_Rows):
    """A row for each event that was not undone. An anonymous event has the user `MISSING`."""

    item: NDArray[np.int32]
    #: Values of `Action`.
    action: NDArray[np.int8]
    #: NaN where there is none.
    rating: NDArray[np.float32]
    count: NDArray[np.float32]
    #: Unix seconds, or `NO_TIME`.
    time_s: NDArray[np.int64]
    utc_offset_s: NDArray[np.int32]
    #: Where the choice was made, in degrees, or NaN.
    lat: NDArray[np.float64]
    lon: NDArray[np.float64]
    #: [events, context names]: an index into that name's values, or `MISSING`.
    context: NDArray[np.int32]


@dataclass(frozen=True)
class Trust(_Rows):
    """Directed edges. `shared` says whether the trusted person lets what they did count for the one who trusts."""

    trusted: NDArray[np.int32]
    weight: NDArray[np.float32]
    shared: NDArray[np.bool_]


@dataclass(frozen=True)
class Tags(_Rows):
    """Who gave which item which of `Dataset.tag_names`."""

    item: NDArray[np.int32]
    tag: NDArray[np.int32]


@dataclass(frozen=True, slots=True)
class Item:
    """A row of the catalogue."""

    id: str
    title: str | None = None
    description: str | None = None
    category: str | None = None
    tags: tuple[str, ...] = ()
    lat: float | None = None
    lon: float | None = None
    price: float | None = None
    opening_hours: str | None = None
    #: An IANA name. Without one, hours are read in the zone of the position.
    timezone: str | None = None
    app_class: str | None = None
    min_kbps: float | None = None
    min_memory_mb: float | None = None
    pick: bool = False
    #: Shipped, but never offered.
    hidden: bool = False
    #: Named by a device alone and not yet approved: nothing of it ships, not even its id.
    withheld: bool = False
    #: Spans of Unix seconds, the end left out, in which the operator has closed it.
    closures: tuple[tuple[int, int], ...] = ()


@dataclass(frozen=True)
class Dataset:
    """An item's place in `items` is its index in every release: later catalogues only add to the end.

    `context` maps each name to its values, in the order of the columns of `Events.context`. Names, values and tags are
    in the spelling of `context.normal`.
    """

    users: Sequence[str]
    items: Sequence[Item]
    events: Events
    trust: Trust
    tags: Tags
    tag_names: Sequence[str] = ()
    context: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def moment(self, rows: Events | Cases, row: int) -> Moment:
        """Where, when and in what context one of some events took place, as a device would tell its ranker."""
        stated = zip(self.context.items(), rows.context[row].tolist(), strict=True)
        return Moment(
            at=None if np.isnan(rows.lat[row]) else (float(rows.lat[row]), float(rows.lon[row])),
            time_s=None if rows.time_s[row] == NO_TIME else int(rows.time_s[row]),
            utc_offset_s=int(rows.utc_offset_s[row]),
            context={name: values[code] for (name, values), code in stated if code != MISSING},
        )

    def with_clock_context(self) -> Dataset:
        """Fill in `daypart`, `weekday` and `month` from local time, wherever an event does not state them."""
        timed = self.events.time_s != NO_TIME
        if not timed.any():
            return self
        local_hours = np.where(timed, self.events.time_s + self.events.utc_offset_s, 0) // 3600
        months = local_hours.view("datetime64[h]").astype("datetime64[M]").view(np.int64)
        clock = {
            "daypart": (DAYPART_OF_HOUR, local_hours % 24),
            "weekday": (WEEKDAYS, (local_hours // 24 + 3) % 7),  # 1970 began on a Thursday.
            "month": (MONTHS, months % 12),
        }
        values = dict(self.context)
        columns = dict(zip(values, self.events.context.T, strict=True))
        for name, (labels, label_of_event) in clock.items():
            values[name] = list(dict.fromkeys([*values.get(name, ()), *labels]))
            derived = np.array([values[name].index(label) for label in labels], np.int32)[label_of_event]
            stated = columns.get(name, MISSING)
            columns[name] = np.where(timed & (stated == MISSING), derived, stated)
        context = np.column_stack(list(columns.values())).astype(np.int32, copy=False)
        return replace(self, events=replace(self.events, context=context), context=values)
