"""Baskets in SPMF's formats: a line of items each, or of `items:total:utilities`."""

import numpy as np
import polars as pl

from pocketrec_server.importing.errors import TableError
from pocketrec_server.learning.dataset import Array
from pocketrec_server.learning.patterns.baskets import Baskets, in_reading_order

_COMMENT = r"^([#%@]|```)"
_ANY_SEPARATOR = r'[^\s,;"]+'
_NUMBERS_ONLY = r'^[\d\s,;"]*$'
_TEXT, _LINE = pl.col("text"), pl.col("line")


def read_spmf(text: str, with_utilities: bool) -> tuple[Baskets, list[str]]:
    """The baskets, and the names of their items. Without `with_utilities`, any in the file are passed over."""
    lines = (
        pl.Series("text", [text])
        .str.split("\n")
        .explode(empty_as_null=False)
        .to_frame()
        .with_row_index("line", 1)
        .with_columns(_TEXT.str.strip_chars())
        .filter(_TEXT.str.contains(_ANY_SEPARATOR) & ~_TEXT.str.contains(_COMMENT))
    )
    if lines.is_empty():
        raise TableError("it has no baskets")
    colons = _TEXT.str.count_matches(":", literal=True)
    if with_utilities or lines.select(colons.median()).item() == 2:
        _refuse(lines, colons != 2, "is not items:total:utilities, as in 3 5 8:60:10 20 30")
        parts = _TEXT.str.split(":")
        lines = lines.with_columns(listed=parts.list.first(), utilities=parts.list.last())
    else:
        lines = lines.with_columns(listed=_TEXT)
    lines = lines.with_columns(items=_items(lines))

    sizes = lines["items"].list.len().to_numpy()
    items = lines["items"].explode(empty_as_null=False)
    names = in_reading_order(items.unique().to_list())
    item = items.cast(pl.Enum(names)).to_physical().to_numpy()
    amount = _utilities(lines) if with_utilities else np.ones(len(item))
    basket = np.arange(len(lines), dtype=np.int32)
    return Baskets.of_entries(np.repeat(basket, sizes), item, amount, basket, len(names)), names


def _items(lines: pl.DataFrame) -> pl.Expr:
    """Items are whole numbers throughout or they are words. A few lines of words among numbers are a mistake."""
    listed = pl.col("listed")
    _refuse(lines, listed.str.contains(r"(^|\s)-[12](\s|$)"), "is a sequence: write a basket a line, without -1 or -2")
    header = listed.str.contains(r'(?i)^"?user"?\s*[,;\t]\s*"?item\b')
    _refuse(lines.head(1), header, "heads a table of events: `import events` it, and mine with no file")
    numeric = lines.select(listed.str.contains(_NUMBERS_ONLY)).to_series()
    if 2 * numeric.sum() > len(numeric):
        _refuse(lines, pl.lit(~numeric), "is not whole numbers, as the other lines are: put # before a title or a note")
        return listed.str.extract_all(r"\d+")
    if lines["listed"].str.contains("[,;\t]").any():
        return listed.str.extract_all(r'[^\s,;"]([^,;\t"]*[^\s,;"])?')
    return listed.str.extract_all(_ANY_SEPARATOR)


def _utilities(lines: pl.DataFrame) -> Array:
    utilities = pl.col("utilities")
    lines = lines.with_columns(utilities.str.extract_all(_ANY_SEPARATOR).cast(pl.List(pl.Float64), strict=False))
    unequal = utilities.list.len() != pl.col("items").list.len()
    _refuse(lines, unequal, "does not have one utility for each item (decimals take a point)")
    amounts = utilities.list.eval((pl.element().is_finite() & (pl.element() >= 0)).fill_null(False))
    _refuse(lines, ~amounts.list.all(), "has a utility that is not a number, 0 or more")
    return lines["utilities"].explode(empty_as_null=False).to_numpy()


def _refuse(lines: pl.DataFrame, bad: pl.Expr, cause: str) -> None:
    for line, text in lines.filter(bad).select(_LINE, _TEXT.str.head(60)).head(1).rows():
        raise TableError(f"line {line}, {text!r}, {cause}")
