"""Spreadsheets: xlsx, xls and ods."""

import io
import zipfile
from collections.abc import Sequence

import fastexcel
import polars as pl

from pocketrec_server.importing.errors import TableError
from pocketrec_server.importing.formats.cells import TOP_ROWS, Cells, header_index
from pocketrec_server.importing.formats.content import check_size
from pocketrec_server.importing.layouts import Layout, plain


def read_workbook(content: bytes, layout: Layout, names: Sequence[str], sheet: str | None) -> Cells:
    """The sheet that the user names, the one named after the layout, or the only one that has its columns."""
    try:
        if zipfile.is_zipfile(io.BytesIO(content)):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                check_size(sum(member.file_size for member in archive.infolist()))
        book = fastexcel.read_excel(content)
        wanted = [title for title in book.sheet_names if plain(title) == plain(sheet or layout.kind)]
        if sheet and not wanted:
            raise TableError(f"it has no sheet {sheet!r}: choose from {', '.join(book.sheet_names)}")
        sheets = {title: _cells(book, title, layout, names) for title in wanted or book.sheet_names}
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        raise TableError("it is a damaged workbook, or an archive that has to be unpacked first") from error
    fitting = [
        title
        for title, cells in sheets.items()
        if len(cells.body) and (names or layout.score(cells.headers)[0] == len(layout.required))
    ]
    if len(fitting) > 1:
        raise TableError(f"the sheets {', '.join(fitting)} could all be meant: choose one with --sheet")
    return sheets[fitting[0]] if fitting else next(iter(sheets.values()))


def _cells(book: fastexcel.ExcelReader, title: str, layout: Layout, names: Sequence[str]) -> Cells:
    grid = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string").to_polars()
    top = [[cell or "" for cell in row] for row in grid.head(TOP_ROWS).iter_rows()]
    header = header_index(top, layout, names)
    first = 0 if header is None else header + 1
    places = pl.int_range(first + 1, len(grid) + 1, eager=True)
    return Cells([""] * grid.width if header is None else top[header], grid[first:], places, "row")
