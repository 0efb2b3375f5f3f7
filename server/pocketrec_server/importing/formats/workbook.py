"""Spreadsheets: xlsx, xls and ods."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

import fastexcel
import polars as pl

from pocketrec_server.importing.errors import TableError
from pocketrec_server.importing.formats.cells import TOP_ROWS, Cells, header_index
from pocketrec_server.importing.formats.content import check_size
from pocketrec_server.importing.formats.xls import XlsBook
from pocketrec_server.importing.layouts import Layout, plain

_XLSX_ERROR = re.compile(rb'(<(?:\w+:)?c [^<>]*\bt=)"e"')
_ODS_ERROR = re.compile(rb'<table:table-cell [^<>]*calcext:value-type="error"[^<>]*>')
_ODS_VALUE = re.compile(rb' office:(?:value-type|string-value|value)="[^"]*"')
_LARGE_NUMBER = re.compile(rb'(?:<v>|office:value=")(\d{16,30}(?:\.0)?|\d(?:\.\d+)?[Ee]\+?0?[12]\d)[<"]')
_DIMENSION = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d+)"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d+)"[^<>]*(?<!/)>')
#: A sheet is read as one rectangle, empty cells and all.
MAX_SHEET_CELLS = 50_000_000
#: Beyond this, a spreadsheet's numbers skip whole values.
_LARGEST_EXACT = 2**53
_DAMAGE = (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)


def read_workbook(content: bytes, layout: Layout, names: Sequence[str], sheet: str | None) -> Cells:
    """The sheet that the user names, the one named after the layout, or the only one that has its columns."""
    try:
        titles, grid_of, rounded = _opened(content)
        wanted = [title for title in titles if plain(title) == plain(sheet or layout.kind)]
        if sheet and not wanted:
            raise TableError(f"it has no sheet {sheet!r}: choose from {', '.join(titles)}")
        sheets = {title: _cells(grid_of(title), layout, names) for title in wanted or titles}
    except _DAMAGE as error:
        raise TableError("it is a damaged workbook, or an archive that has to be unpacked first") from error
    if not sheets:
        raise TableError("it is a workbook with no sheet")
    fitting = [
        title
        for title, cells in sheets.items()
        if len(cells.body) and (names or layout.score(cells.headers)[0] == len(layout.required))
    ]
    if len(fitting) > 1:
        raise TableError(f"the sheets {', '.join(fitting)} could all be meant: choose one with --sheet")
    return replace(sheets[fitting[0]] if fitting else next(iter(sheets.values())), rounded=sorted(rounded))


def _opened(content: bytes) -> tuple[Sequence[str], Callable[[str], pl.DataFrame], set[str]]:
    """The titles of the sheets, what reads one as text, and the numbers that have lost digits."""
    if not content.startswith(b"PK"):
        old = XlsBook(content)
        return old.sheet_names, old.grid, _too_long(old.numbers())
    content, rounded = _inspected(content)
    book = fastexcel.read_excel(content)
    load = partial(book.load_sheet, header_row=None, skip_rows=0, dtypes="string")
    return book.sheet_names, lambda title: load(title).to_polars(), rounded


def _inspected(content: bytes) -> tuple[bytes, set[str]]:
    """The workbook with its error cells as text, and its numbers that have lost digits. fastexcel tells of neither."""
    unpacked, rounded = io.BytesIO(), set()
    with zipfile.ZipFile(io.BytesIO(content)) as archive, zipfile.ZipFile(unpacked, "w") as copy:
        check_size(sum(member.file_size for member in archive.infolist()))
        for name in dict.fromkeys(archive.namelist()):
            member = archive.read(name)
            if name == "content.xml" or "worksheets/" in name:
                rounded |= _too_long(map(float, set(_LARGE_NUMBER.findall(member))))
                _check_extent(member)
                member = _with_errors_as_text(member)
            copy.writestr(name, member)
    return unpacked.getvalue(), rounded


def _too_long(numbers: Iterable[float]) -> set[str]:
    return {f"{number:.0f}" for number in numbers if number >= _LARGEST_EXACT}


def _check_extent(sheet: bytes) -> None:
    """The dimension that a sheet states counts cells that are only formatted, so a large one proves nothing."""

    def corner(cells: list[tuple[bytes, bytes]]) -> tuple[str, int, int]:
        letters = max((column for column, _ in cells), key=lambda column: (len(column), column), default=b"")
        width = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
        height = max((int(row) for _, row in cells), default=0)
        return letters.decode(), height, width * height

    if not 0 < corner(_DIMENSION.findall(sheet[:4096]))[2] <= MAX_SHEET_CELLS:
        column, row, cells = corner(_FILLED_CELL.findall(sheet))
        if cells > MAX_SHEET_CELLS:
            raise TableError(
                f"a sheet reaches column {column} and row {row}, and the limit is {MAX_SHEET_CELLS:,} cells: "
                "clear what lies outside the table, or save it as CSV"
            )


def _with_errors_as_text(sheet: bytes) -> bytes:
    def as_string(cell: re.Match[bytes]) -> bytes:
        return _ODS_VALUE.sub(b"", cell[0]).replace(b" ", b' office:value-type="string" ', 1)

    if b' t="e"' in sheet:
        return _XLSX_ERROR.sub(rb'\1"str"', sheet)
    return _ODS_ERROR.sub(as_string, sheet) if b'value-type="error"' in sheet else sheet


def _cells(grid: pl.DataFrame, layout: Layout, names: Sequence[str]) -> Cells:
    top = [[cell or "" for cell in row] for row in grid.head(TOP_ROWS).iter_rows()]
    header = header_index(top, layout, names)
    first = 0 if header is None else header + 1
    places = pl.int_range(first + 1, len(grid) + 1, eager=True)
    return Cells([""] * grid.width if header is None else top[header], grid[first:], places, "row")
