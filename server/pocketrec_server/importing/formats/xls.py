"""The old binary workbook. fastexcel reads its error cells as empty, and a damaged one can make it end the process."""

import io
from contextlib import suppress
from itertools import dropwhile, zip_longest
from typing import Any

import polars as pl
import xlrd


class XlsBook:
    def __init__(self, content: bytes) -> None:
        """Raises ValueError for a damaged file."""
        try:
            self._book = xlrd.open_workbook(
                file_contents=content, logfile=io.StringIO(), ragged_rows=True, ignore_workbook_corruption=True
            )
            self._rows = {sheet.name: list(sheet.get_rows()) for sheet in self._book.sheets()}
        except Exception as error:  # Damage shows in xlrd as any kind of error.
            raise ValueError(error) from error
        self.sheet_names = list(self._rows)

    def grid(self, title: str) -> pl.DataFrame:
        """Text or null, from the sheet's first row and the first column that is in use."""
        texts = [[self._text(cell) for cell in row] for row in self._rows[title]]
        columns = dropwhile(lambda column: not any(column), zip_longest(*texts))
        return pl.DataFrame([pl.Series(str(index), column, pl.String) for index, column in enumerate(columns)])

    def numbers(self) -> set[float]:
        cells = (cell for rows in self._rows.values() for row in rows for cell in row)
        return {cell.value for cell in cells if cell.ctype == xlrd.XL_CELL_NUMBER}

    def _text(self, cell: Any) -> str | None:
        if cell.ctype == xlrd.XL_CELL_DATE:
            with suppress(OverflowError, ValueError):
                return f"{xlrd.xldate_as_datetime(cell.value, self._book.datemode):%Y-%m-%d %H:%M:%S}"
        match cell.ctype:
            case xlrd.XL_CELL_NUMBER | xlrd.XL_CELL_DATE:
                return f"{cell.value:.0f}" if float(cell.value).is_integer() else f"{cell.value:.15g}"
            case xlrd.XL_CELL_BOOLEAN:
                return "true" if cell.value else "false"
            case xlrd.XL_CELL_ERROR:
                return str(xlrd.error_text_from_code.get(cell.value, "#VALUE!"))
        return cell.value or None
