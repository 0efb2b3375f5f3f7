"""Tables on standard output."""

import sys
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import polars as pl

from pocketrec_server.importing.formulas import as_text, id_as_text

_ROWS_PER_WRITE = 10_000


def write_csv(header: Sequence[str], rows: Iterator[tuple[Any, ...]]) -> None:
    """Nothing is written before the first rows are there, so that a refused request leaves no header behind."""
    output, first = sys.stdout.buffer, True
    while (block := list(islice(rows, _ROWS_PER_WRITE))) or first:
        frame = pl.DataFrame(block, list(header), orient="row", infer_schema_length=None)
        texts = (pl.col(name) for name, kind in frame.schema.items() if kind == pl.String)
        frame = frame.with_columns(
            id_as_text(text) if text.meta.output_name() == "item" else as_text(text) for text in texts
        )
        output.write(frame.with_columns(pl.col(pl.Float64).round(6)).write_csv(include_header=first).encode())
        first = False
    output.flush()
