"""What every format is read into."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from pocketrec_server.importing.layouts import Layout

#: The header is looked for among this many rows.
TOP_ROWS = 50
MAX_COLUMNS = 1000


@dataclass(frozen=True)
class Cells:
    #: One for each column of `body`. Empty where a column has none.
    headers: Sequence[str]
    #: Text or null.
    body: pl.DataFrame
    #: Where each row of `body` is in its source, counted in `unit`s from 1.
    places: pl.Series
    unit: str
    #: Whether the source is of a kind in which `1.200` may well be more than a thousand.
    continental: bool = False
    #: Reasons for which rows were left out, with their counts.
    left_out: dict[str, int] = field(default_factory=dict)
    #: Numbers that were too long for a spreadsheet to keep every digit of.
    rounded: Sequence[str] = ()


def header_index(rows: Sequence[Sequence[str]], layout: Layout, names: Sequence[str]) -> int | None:
    """Which of the top rows is the header. Where the user has given `names` in order, there may be none."""
    if not names:
        return max(range(len(rows)), key=lambda index: (layout.score(rows[index]), any(rows[index])), default=None)
    for index, row in enumerate(rows):
        agreeing = [name for cell, name in zip(row, names, strict=False) if layout.meaning(cell) == name]
        # Far down, one cell that reads "name" or "item" is likelier to be data.
        if len(agreeing) >= (2 if any(len(above) >= len(names) and any(above) for above in rows[:index]) else 1):
            return index
    return None
