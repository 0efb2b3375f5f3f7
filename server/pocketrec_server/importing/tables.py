"""The one reader: any source becomes named columns of text, whose rows remember where they came from."""

import io
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from pocketrec_server.importing.errors import RowsError, TableError
from pocketrec_server.importing.formats.cells import Cells
from pocketrec_server.importing.formats.content import decode, read_bytes
from pocketrec_server.importing.formats.delimited import read_delimited
from pocketrec_server.importing.formats.records import LOOKS_LIKE_JSON, read_frame, read_json
from pocketrec_server.importing.formulas import as_written
from pocketrec_server.importing.layouts import CONTEXT_PREFIX, DROPPED, Layout, plain
from pocketrec_server.importing.options import ReadOptions
from pocketrec_shared.context import normal

__all__ = ["ReadOptions", "Source", "Table", "read_cells", "read_table", "read_text"]

#: A path, an open binary file, a polars or pandas frame, or a mapping of names to columns.
Source = Any
_SHOWN_CHARACTERS = 60
_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class Table:
    origin: str
    layout: Layout
    options: ReadOptions
    #: Trimmed text, with null for an empty cell. No row is empty throughout.
    frame: pl.DataFrame
    cells: Cells
    places: pl.Series

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, name: str) -> pl.Series:
        """A column that the source lacks is empty."""
        return self.frame.get_column(name, default=pl.repeat(None, len(self), dtype=pl.String, eager=True).alias(name))

    @property
    def other_columns(self) -> list[str]:
        return [name for name in self.frame.columns if name not in self.layout.columns]

    @property
    def other_names(self) -> list[str]:
        """Each header that was taken for a column of another name, as in `movieId as item`."""
        if self.options.columns:
            return []
        pairs = zip(self.cells.headers, self.layout.names(self.cells.headers), strict=True)
        return [
            f"{own.strip()} as {name}"
            for own, name in pairs
            if name in self.layout.columns and plain(own) != plain(name)
        ]

    def refuse(self, bad: pl.Series, column: str, cause: str) -> None:
        """Raises for the first row that is `bad`, with its place, its value in `column`, and the `cause`."""
        rows = bad.arg_true()
        if len(rows):
            value = self[column][rows[0]]
            shown = "" if value is None else f" {value[:_SHOWN_CHARACTERS]!r}"
            more = f" ({len(rows):,} rows are like this)" if len(rows) > 1 else ""
            message = f"{self.origin}, {self.cells.unit} {self.places[rows[0]]}: {column}{shown} {cause}{more}"
            raise RowsError(message, column, cause, self.places.gather(rows).to_list())


def read_table(source: Source, layout: Layout, options: ReadOptions) -> Table:
    is_path = isinstance(source, str | os.PathLike)
    origin = str(source if is_path else source.name if isinstance(source, io.BufferedReader) else layout.kind)
    try:
        renames = any("=" in column for column in options.columns)
        layout = layout.with_renamings(options.columns) if renames else layout
        names = [] if renames else [layout.meaning(name) or normal(name) or DROPPED for name in options.columns]
        is_file = is_path or hasattr(source, "read")
        cells = read_cells(source, layout, names, options) if is_file else read_frame(source)
        frame = _named(cells, layout, names)
    except TableError as error:
        raise TableError(f"{origin}: {error}") from error
    filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    if options.rejected:
        filled &= ~cells.places.is_in(pl.Series(options.rejected, dtype=cells.places.dtype).implode())
        cells = replace(cells, left_out=cells.left_out | {"rejected": len(options.rejected)})
    return Table(origin, layout, options, frame.filter(filled), cells, cells.places.filter(filled))


def read_text(source: Source, encoding: str | None = None) -> str:
    """A path or an open binary file that holds no table. Its errors do not name the file."""
    return decode(read_bytes(source), encoding)


def read_cells(source: Source, layout: Layout, names: Sequence[str], options: ReadOptions) -> Cells:
    """A file as it is, before its columns are named. `names` are the first columns of one that may have no header."""
    content = read_bytes(source)
    if content.startswith(_WORKBOOK_MAGIC):
        from pocketrec_server.importing.formats.workbook import read_workbook

        return read_workbook(content, layout, names, options.sheet)
    text = decode(content, options.encoding)
    if not text or text.isspace():
        raise TableError("the file is empty")
    return read_json(text, layout) if LOOKS_LIKE_JSON.match(text) else read_delimited(text, layout, names)


def _named(cells: Cells, layout: Layout, given: Sequence[str]) -> pl.DataFrame:
    body = cells.body.select(pl.all().str.strip_chars().replace("", None))
    headers = as_written(pl.Series(cells.headers, dtype=pl.String).str.strip_chars()).to_list()
    names = list(given) or layout.names(headers)
    for key, _ in layout.renamed:
        if key not in map(plain, headers):
            raise TableError(f"--columns names the header {key!r}, but the file has {_listed(headers)}")
    if len(names) > body.width:
        raise TableError(f"--columns names {len(names)} columns, and the file has {body.width}")
    if missing := [name for name in layout.required if name not in names]:
        raise TableError(
            f"{layout.kind} need a column {missing[0]!r}, and the header has {_listed(given or headers)}. Say which "
            f"it is, as in --columns HEADER={missing[0]} or, for a file with no header, "
            f"--columns {','.join(layout.required)}"
        )
    columns = {}
    for index, (name, column) in enumerate(zip(names, body, strict=False)):
        # A first column with no name is the row number that pandas and R write.
        if not name and index and layout.has_context and column.count():
            place = cells.places[column.is_not_null().arg_true()[0]]
            raise TableError(f"{cells.unit} {place} has a value in column {index + 1}, which has no header")
        if name not in ("", DROPPED):
            columns[name] = as_written(column)
    known = Counter(name.removeprefix(CONTEXT_PREFIX) if name not in layout.columns else (name,) for name in names)
    for twice, count in known.items():
        if count > 1 and twice not in ("", DROPPED) and (layout.has_context or isinstance(twice, tuple)):
            raise TableError(f"{count} columns are named {''.join(twice)!r}: rename one, or drop it with --columns")
    return pl.DataFrame(columns)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:_SHOWN_CHARACTERS]) for name in names[:12] if name) or "nothing"
