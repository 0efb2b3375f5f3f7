"""The context cube as heat maps that can be sliced, and app usage by QoS class."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from flask import Blueprint, render_template, request

from pocketrec_server.store.database import Connection
from pocketrec_server.summaries.shapes import Cube
from pocketrec_server.web.console.forms import field, here
from pocketrec_server.web.console.maps import Cell, map_view
from pocketrec_server.web.console.services import services

#: An argument `in.weather=rain` is a slice.
SLICE = "in."
_MOST_ROWS, _MOST_COLUMNS = 16, 24
_LEVELS = 8
_ORDERED = ("hour", "daypart", "weekday", "month")
_ROWS_PREFERRED = ("interest", "category", "action")
_COLUMNS_PREFERRED = ("daypart", "device", "location", "action")

blueprint = Blueprint("context", __name__, url_prefix="/context")


@dataclass(frozen=True)
class HeatMap:
    down: str
    across: str
    columns: list[str]
    #: By label: each cell's count, and its level of heat from 0 to `_LEVELS`.
    rows: dict[str, list[tuple[int, int]]]
    #: Events in rows and columns that there was no room for.
    left_out: int


@blueprint.get("")
def page() -> str:
    with services().store.read() as connection:
        summary = services().summaries.latest(connection, "cube")
        return render_template("context.html", summary=summary, **_views(connection, summary.value))


@blueprint.get("/apps")
def apps() -> str:
    with services().store.read() as connection:
        return render_template("apps.html", summary=services().summaries.latest(connection, "sensors"))


def _views(connection: Connection, whole: Cube | None) -> dict[str, Any]:
    if whole is None or not len(whole.counts):
        return {}
    slices = {name: request.args[SLICE + name] for name in whole.labels if field(SLICE + name)}
    down, across = (
        next(name for name in (field(axis), *preferred) if name in whole.labels)
        for axis, preferred in (("rows", _ROWS_PREFERRED), ("columns", _COLUMNS_PREFERRED))
    )
    cube = whole.sliced(slices, {down, across, "weekday", "hour", "location"})
    timed = {"weekday", "hour"} <= whole.labels.keys()
    return {
        "whole": whole,
        "slices": slices,
        "total": int(cube.counts.sum()),
        "chosen": _heat_map(cube, down, across),
        "week": _heat_map(cube, "weekday", "hour") if timed else None,
        "view": map_view(connection, cells=_cells(cube)) if cube.cells else None,
    }


def _heat_map(cube: Cube, down: str, across: str) -> HeatMap:
    counts = cube.totals(down, across)
    rows, columns = _shown(down, counts.sum(axis=1), _MOST_ROWS), _shown(across, counts.sum(axis=0), _MOST_COLUMNS)
    shown = counts[np.ix_(rows, columns)]
    levels = np.ceil(_LEVELS * np.sqrt(shown / shown.max(initial=1))).astype(int)
    lines = zip(rows, shown.tolist(), levels.tolist(), strict=True)
    return HeatMap(
        down,
        across,
        [cube.labels[across][column] for column in columns],
        {cube.labels[down][row]: list(zip(line, heat, strict=True)) for row, line, heat in lines},
        int(counts.sum() - shown.sum()),
    )


def _shown(name: str, totals: Any, most: int) -> list[int]:
    """The clock keeps its order and its gaps. Other labels are the commonest, with the unknown last."""
    known = range(1, len(totals))
    kept = known if name in _ORDERED else sorted((at for at in known if totals[at]), key=lambda at: -totals[at])
    return [*kept[:most], *([0] if totals[0] else [])]


def _cells(cube: Cube) -> list[Cell]:
    counts = dict(zip(cube.labels["location"], cube.totals("location").tolist(), strict=True))
    placed = {label: counts[label] for label, bounds in cube.cells.items() if bounds and counts[label]}
    most = max(placed.values(), default=1)
    return [
        Cell(cube.cells[label], (count / most) ** 0.5, f"{count:,} events", here(**{f"{SLICE}location": label}))
        for label, count in placed.items()
    ]
