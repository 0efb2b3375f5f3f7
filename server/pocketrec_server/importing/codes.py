"""Columns of text as indices into their distinct values."""

import json

import polars as pl


def context_columns(contexts: pl.Series) -> tuple[dict[str, pl.Series], pl.Series]:
    """Each name's value in each distinct context, and which of those contexts each row has. Names are sorted."""
    filled = contexts.fill_null("{}")
    distinct = filled.unique().sort()
    parsed = json.loads(f"[{','.join(distinct.to_list())}]")
    names = sorted({name for context in parsed for name in context})
    columns = {name: pl.Series(name, [context.get(name) for context in parsed], pl.String) for name in names}
    return columns, positions(filled, distinct)


def positions(values: pl.Series, among: pl.Series) -> pl.Series:
    """The index of each value in `among`, which has each only once. Null stays null."""
    indices = pl.int_range(len(among), dtype=pl.Int32, eager=True)
    return values.replace_strict(among, indices, default=None, return_dtype=pl.Int32)
