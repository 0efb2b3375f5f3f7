"""Trying a file without importing it: its first rows, what its columns are taken for, and each refused line."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from pocketrec_server.importing import layouts
from pocketrec_server.importing.errors import RowsError, TableError
from pocketrec_server.importing.formats.cells import Cells
from pocketrec_server.importing.importer import ImportReport, import_table
from pocketrec_server.importing.layouts import CONTEXT_PREFIX, DROPPED, Layout, plain
from pocketrec_server.importing.options import ReadOptions
from pocketrec_server.importing.tables import read_cells
from pocketrec_server.store.database import Store
from pocketrec_shared.context import normal

#: What a mapping calls a column that is context under its own header.
CONTEXT = "context"
_LAYOUTS = {layout.kind: layout for layout in (layouts.EVENTS, layouts.ITEMS, layouts.TRUST, layouts.TAGS)}
_ROWS_SHOWN = 8
_REJECTED_SHOWN = 20
#: The file is read again for each cause.
_MAX_CAUSES = 8


@dataclass(frozen=True)
class Rejection:
    column: str
    cause: str
    count: int
    #: The place and the cells of the first few.
    rows: list[tuple[int, tuple[str | None, ...]]]


@dataclass
class Trial:
    layout: Layout
    #: With the mapping, and with the rejected rows to leave out: an import with these does what `report` says.
    options: ReadOptions
    headers: Sequence[str] = ()
    rows: Sequence[tuple[str | None, ...]] = ()
    unit: str = "line"
    #: For each header: a column of the layout, `CONTEXT` or `DROPPED`.
    mapping: Sequence[str] = ()
    rejections: list[Rejection] = field(default_factory=list)
    #: One of these two is None.
    report: ImportReport | None = None
    problem: str | None = None

    @property
    def meanings(self) -> dict[str, str]:
        """What a column can be mapped to, with a label for each."""
        others = {CONTEXT: "(context)"} if self.layout.has_context else {}
        return {name: name for name in self.layout.columns} | others | {DROPPED: "(not used)"}

    @property
    def signature(self) -> str:
        return str(zlib.crc32(repr((self.layout.kind, self.options)).encode()))


def try_import(
    store: Store,
    kind: str,
    path: Path,
    options: ReadOptions,
    mapping: Sequence[str] | None,
    no_header: bool,
    now_s: int,
) -> Trial:
    """With no `mapping`, columns are taken for what their headers say."""
    trial = Trial(_LAYOUTS[kind], options)
    try:
        cells = _map_columns(trial, path, mapping, no_header)
        while trial.report is None:
            try:
                trial.report = import_table(store, kind, path, trial.options, now_s, dry_run=True)
            except RowsError as error:
                _reject(trial, cells, error)
    except TableError as error:
        trial.problem = str(error).removeprefix(str(path)).lstrip(":, ")
    return trial


def _map_columns(trial: Trial, path: Path, mapping: Sequence[str] | None, no_header: bool) -> Cells:
    layout = trial.layout
    cells = read_cells(path, layout, layout.required if no_header else (), trial.options)
    trial.rows, trial.unit = cells.body.head(_ROWS_SHOWN).rows(), cells.unit
    trial.headers = [header.strip() or f"column {at}" for at, header in enumerate(cells.headers, 1)]
    guessed = _guess(layout, cells.headers, no_header)
    trial.mapping = mapping if mapping and len(mapping) == len(guessed) else guessed
    if missing := [name for name in layout.required if name not in trial.mapping]:
        raise TableError(f"say which column is the {missing[0]}")
    if twice := [name for name in layout.columns if trial.mapping.count(name) > 1]:
        raise TableError(f"only one column can be the {twice[0]}")
    names = [
        CONTEXT_PREFIX + normal(header).removeprefix(CONTEXT_PREFIX).replace("=", " ") if name == CONTEXT else name
        for header, name in zip(trial.headers, trial.mapping, strict=True)
    ]
    if no_header:
        trial.options = replace(trial.options, columns=tuple(names))
        return cells
    # Columns that are as guessed are left to the reader, which joins a date to a time of day, for one.
    changed = [
        f"{header}={name}"
        for header, name, chosen, guess in zip(cells.headers, names, trial.mapping, guessed, strict=True)
        if plain(header) and (chosen != guess or chosen in layout.required)
    ]
    trial.options = replace(trial.options, columns=tuple(changed) if trial.mapping != guessed else ())
    return cells


def _guess(layout: Layout, headers: Sequence[str], no_header: bool) -> list[str]:
    if no_header:
        return [*layout.required, *[DROPPED] * len(headers)][: len(headers)]
    try:
        names = layout.names(headers)
    except TableError:  # Two headers could be the same column, and the operator has to choose.
        names = [name if name and name not in layout.required else "" for name in map(layout.meaning, headers)]
    other = CONTEXT if layout.has_context else DROPPED
    return [
        name if name in layout.columns else other if header.strip() else DROPPED
        for name, header in zip(names, headers, strict=True)
    ]


def _reject(trial: Trial, cells: Cells, error: RowsError) -> None:
    if len(trial.rejections) == _MAX_CAUSES or set(error.places) <= set(trial.options.rejected):
        raise error
    rows = cells.places.is_in(pl.Series(error.places[:_REJECTED_SHOWN]).cast(cells.places.dtype).implode())
    shown = list(zip(cells.places.filter(rows), cells.body.filter(rows).rows(), strict=True))
    trial.rejections.append(Rejection(error.column, error.cause, len(error.places), shown))
    trial.options = replace(trial.options, rejected=(*trial.options.rejected, *error.places))
