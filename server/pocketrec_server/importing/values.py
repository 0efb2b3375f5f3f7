"""Cells as ids, numbers, positions and flags."""

from collections.abc import Mapping

import polars as pl

from pocketrec_server.importing.tables import Table
from pocketrec_shared.sync.events import MAX_ITEM_CHARS

MAX_TEXT_CHARACTERS = 20_000
MAX_NUMBER = 1e12
#: How statistics programs and databases write a missing number or time. An id such as `NA` is an id.
MISSING_WORDS = ("NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "\\N")

_FORMULA_ERRORS = ("#DIV/0!", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!")
_RANGES = {"lat": (-90, 90), "lon": (-180, 180), "rating": (-MAX_NUMBER, MAX_NUMBER)}
_NEVER_GROUPED = ("lat", "lon", "rating")
_YES = ("1", "1.0", "true", "yes", "y", "x")
_NO = ("0", "0.0", "false", "no", "n")


def text(table: Table, name: str, max_characters: int = MAX_ITEM_CHARS) -> pl.Series:
    column = table[name]
    if column.str.starts_with("#").any():
        table.refuse(column.is_in(_FORMULA_ERRORS), name, "is a spreadsheet's error: mend or clear the cell")
        column = column.replace("#N/A", None)
    table.refuse(column.str.len_chars() > max_characters, name, f"is longer than {max_characters:,} characters")
    if name in table.layout.required:
        table.refuse(column.is_null(), name, "is empty")
        if table.cells.rounded:
            cause = "is a number too long for a spreadsheet to keep its digits: enter such ids as text"
            table.refuse(column.is_in(table.cells.rounded), name, cause)
    return column


def label(table: Table, name: str, max_characters: int = MAX_ITEM_CHARS) -> pl.Series:
    """Text in the spelling of `context.normal`."""
    return text(table, name, max_characters).str.to_lowercase()


def flag(table: Table, name: str) -> pl.Series:
    words = label(table, name)
    table.refuse(~words.is_in(_YES + _NO), name, "is neither yes nor no")
    return words.is_in(_YES).fill_null(False)


def present(column: pl.Series) -> pl.Series:
    return column.set(column.is_in(MISSING_WORDS).fill_null(False), None)


def numbers(table: Table, *names: str) -> dict[str, pl.Series]:
    """Read together, because one column can show which decimal mark another uses. Only some may be negative."""
    cells = {name: present(table[name]) for name in names}
    values = {name: column.cast(pl.Float64, strict=False) for name, column in cells.items()}
    plainly_written = all(values[name].count() == cells[name].count() for name in names)
    if not plainly_written or table.cells.continental or table.options.decimal == "comma":
        values = _by_decimal_mark(table, cells)
    for name, column in values.items():
        table.refuse(cells[name].is_not_null() & ~column.is_finite().fill_null(False), name, "is not a number")
        low, high = _RANGES.get(name, (0, MAX_NUMBER))
        table.refuse(~column.is_between(low, high), name, f"is not between {low:g} and {high:g}")
    if "lat" in values:
        for name, other in (("lat", "lon"), ("lon", "lat")):
            table.refuse(
                values[name].is_null() & values[other].is_not_null(), name, f"is missing, though {other} is not"
            )
    return values


def _by_decimal_mark(table: Table, cells: Mapping[str, pl.Series]) -> dict[str, pl.Series]:
    readings = {name: _both_readings(column, grouped=name not in _NEVER_GROUPED) for name, column in cells.items()}
    if mark := table.options.decimal:
        return {name: both[mark].alias(name) for name, both in readings.items()}
    shown = [
        mark
        for mark, other in (("point", "comma"), ("comma", "point"))
        if any((both[mark].is_not_null() & both[other].is_null()).any() for both in readings.values())
    ]
    values = {}
    for name, both in readings.items():
        doubtful = both["point"] != both["comma"]
        if not shown and not table.cells.continental:
            doubtful &= cells[name].str.contains(",", literal=True)
        if len(shown) != 1:
            table.refuse(doubtful, name, "could have a decimal or a thousands mark: pass --decimal point or comma")
        order = ("comma", "point") if shown == ["comma"] else ("point", "comma")
        values[name] = both.select(pl.coalesce(order).alias(name)).to_series()
    return values


def _both_readings(column: pl.Series, *, grouped: bool) -> pl.DataFrame:
    """What each cell is with a decimal point, and with a decimal comma: null where it cannot be read that way."""
    cell = pl.first().str.normalize("NFKC").str.replace("\u2212", "-").str.replace(r"^\p{Sc} ?| ?\p{Sc}$", "")

    def reading(mark: str, thousands: str) -> pl.Expr:
        separator = f"[{thousands} '\u2019]"
        whole = rf"(\d*|[1-9]\d{{0,2}}({separator}\d{{3}})+)" if grouped else r"\d*"
        digits = cell.str.replace_all(separator, "").str.replace(mark, ".", literal=True)
        valid = cell.str.contains(rf"^[+-]?{whole}([{mark}]\d*)?([eE][+-]?\d+)?$")
        return pl.when(valid).then(digits.cast(pl.Float64, strict=False))

    return column.to_frame().lazy().select(point=reading(".", ","), comma=reading(",", ".")).collect()
