"""Cells that a spreadsheet would run as formulas. They are written behind an apostrophe, which reading takes off."""

import polars as pl

_FORMULA = r"'*[=+\-@]"
_NEGATIVE_NUMBER = r"^-\d+(\.\d+)?$"


def as_text(cells: pl.Expr) -> pl.Expr:
    risky = cells.str.contains(f"^{_FORMULA}") & ~cells.str.contains(_NEGATIVE_NUMBER)
    return pl.when(risky).then("'" + cells).otherwise(cells).name.keep()


def id_as_text(ids: pl.Expr) -> pl.Expr:
    """For output that other programs match by id: one like `-x7Q` or `@ann`, which can call nothing, stays as it is."""
    return pl.when(ids.str.contains(r"^=|[(|!]")).then(as_text(ids)).otherwise(ids).name.keep()


def as_written(cells: pl.Series) -> pl.Series:
    return cells.str.replace(f"^'({_FORMULA})", "$1") if cells.str.starts_with("'").any() else cells
