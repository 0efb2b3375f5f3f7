"""The context cube: events counted by action, interest, time, location, device and whatever else they state."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from pocketrec_server.importing.datasets import dataset_in
from pocketrec_server.learning.dataset import MISSING, NO_TIME, Array, Dataset
from pocketrec_server.store.database import Connection
from pocketrec_server.summaries.shapes import UNKNOWN, Cube
from pocketrec_shared.actions import Action
from pocketrec_shared.context import BUILT_IN, WEEKDAYS

MAX_VALUES = 60
MAX_OWN_NAMES = 6
MAX_CELLS = 900
_CELLS_ACROSS = 24
_OTHER = "(other)"
_CLOCK = ("daypart", "weekday", "month")

#: Labels, and each event's index into them or `MISSING`.
Dimension = tuple[Sequence[str], Array]


def summarise(connection: Connection) -> Cube:
    data = dataset_in(connection).with_clock_context()
    events = data.events
    categories = sorted({item.category for item in data.items if item.category})
    number = {category: index for index, category in enumerate(categories)}
    category_of = np.array([number.get(item.category or "", MISSING) for item in data.items], np.int32)
    hour = np.where(events.time_s == NO_TIME, MISSING, (events.time_s + events.utc_offset_s) // 3600 % 24)
    cells, cell_of_event = _cells(data)
    dimensions: dict[str, Dimension] = {
        "action": _commonest([action.name.lower() for action in Action], events.action),
        "category": _commonest(categories, category_of[events.item]),
        "hour": ([f"{hour:02}" for hour in range(24)], hour),
        "location": (list(cells), cell_of_event),
    }
    stated = dict(zip(data.context, events.context.T, strict=True))
    own = sorted(set(stated) - set(BUILT_IN), key=lambda name: (-(stated[name] != MISSING).sum(), name))
    for name in [name for name in BUILT_IN if name in stated] + own[:MAX_OWN_NAMES]:
        in_order = name in _CLOCK and len(data.context[name]) <= MAX_VALUES
        dimension = (data.context[name], stated[name]) if in_order else _commonest(data.context[name], stated[name])
        dimensions[f"{name} (stated)" if name in dimensions else name] = dimension
    if "weekday" in dimensions:
        dimensions["weekday"] = _in_order_of(WEEKDAYS, *dimensions["weekday"])
    dimensions = {name: both for name, both in dimensions.items() if name == "action" or (both[1] != MISSING).any()}

    frame = pl.DataFrame({str(at): (codes + 1).astype(np.uint16) for at, (_, codes) in enumerate(dimensions.values())})
    rows = frame.group_by(frame.columns).len()
    return Cube(
        labels={name: [UNKNOWN, *labels] for name, (labels, _) in dimensions.items()},
        codes={name: rows[str(at)].to_numpy() for at, name in enumerate(dimensions)},
        counts=rows["len"].to_numpy().astype(np.float64),
        cells=cells,
    )


def _commonest(labels: Sequence[str], codes: Array, most: int = MAX_VALUES) -> Dimension:
    """Without labels that never occur, the commonest first, and with the rarest as one."""
    counts = np.bincount(codes[codes != MISSING], minlength=len(labels))
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    renumbered = np.full(len(labels) + 1, MISSING)
    renumbered[order] = np.arange(len(order)).clip(max=most)
    return [labels[at] for at in order[:most]] + [_OTHER] * (len(order) > most), renumbered[codes]


def _in_order_of(wanted: Sequence[str], labels: Sequence[str], codes: Array) -> Dimension:
    ordered = list(dict.fromkeys([*wanted, *labels]))
    return ordered, np.array([*map(ordered.index, labels), MISSING])[codes]


def _cells(data: Dataset) -> tuple[dict[str, tuple[float, float, float, float]], Array]:
    """Square cells, sized to where most events are. An event with no position is at its item's."""
    events = data.events
    of_items = np.array([(item.lat, item.lon) for item in data.items], np.float64).reshape(-1, 2)
    at = np.column_stack([events.lat, events.lon])
    at = np.where(np.isnan(at), of_items[events.item], at)
    placed = ~np.isnan(at[:, 0])
    codes = np.full(len(at), MISSING)
    if not placed.any():
        return {}, codes
    low, middle, high = np.percentile(at[placed], (1, 50, 99), axis=0)
    squeeze = max(math.cos(math.radians(middle[0])), 0.1)
    height = max(high[0] - low[0], (high[1] - low[1]) * squeeze, 0.024) / _CELLS_ACROSS
    size = np.array([height, height / squeeze])
    grid = ((at[placed] + (90, 180)) // size).astype(np.int64)
    keys, codes[placed] = np.unique(grid[:, 0] << 32 | grid[:, 1], return_inverse=True)
    corners = np.column_stack([keys >> 32, keys & 0xFFFFFFFF]) * size - (90, 180)
    names = [f"{lat:.3f}, {lon:.3f}" for lat, lon in corners + size / 2]
    bounds = dict(zip(names, np.hstack([corners, corners + size]).round(6).tolist(), strict=True))
    labels, codes = _commonest(names, codes, MAX_CELLS)
    return {label: tuple(bounds.get(label, ())) for label in labels}, codes
