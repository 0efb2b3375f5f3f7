"""Sources whose values have names: JSON Lines, JSON, GeoJSON and data frames."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from pocketrec_server.importing.errors import TableError
from pocketrec_server.importing.formats.cells import MAX_COLUMNS, Cells
from pocketrec_server.importing.formats.geojson import feature_records
from pocketrec_server.importing.layouts import CONTEXT_PREFIX, Layout

#: A line of comment, or a Markdown fence.
_ASIDE = r"(?:#|//|```).*"
LOOKS_LIKE_JSON = re.compile(rf"\s*(?:{_ASIDE}\n\s*)*" r'(\{\s*["}]|\[\s*[{\]])')
_GAP = re.compile(rf"(?:\s+|{_ASIDE})*+")


def read_json(text: str, layout: Layout) -> Cells:
    """One object after another, an array of them, or GeoJSON features in either form or in a collection."""
    values = list(_values(text))
    places, records, unit = [line for line, _ in values], [value for _, value in values], "line"
    if len(records) == 1:
        only = records[0]
        inner = only.get("features", only.get(layout.kind)) if isinstance(only, dict) else only
        if isinstance(inner, list) and not (isinstance(only, dict) and layout.score(list(only))[0]):
            places, records, unit = list(range(1, len(inner) + 1)), inner, "record"
    for place, record in zip(places, records, strict=True):
        if not isinstance(record, dict):
            raise TableError(f"{unit} {place} is not a JSON object")
    left_out: dict[str, int] = {}
    if records and records[0].get("type") == "Feature":
        kept, left_out = feature_records(records, layout)
        places, records, unit = list(kept), list(kept.values()), "feature"
    for record in records:
        if isinstance(record.get("context"), dict):
            record.update({CONTEXT_PREFIX + name: value for name, value in record.pop("context").items()})

    headers = list(dict.fromkeys(name for record in records for name in record)) or list(layout.required)
    if not layout.has_context:
        headers = [header for header in headers if layout.meaning(header)] or headers
    if len(headers) > MAX_COLUMNS:
        raise TableError(f"it has {len(headers):,} different keys, and the limit is {MAX_COLUMNS:,}")
    body = _frame(_texts(record.get(header) for record in records) for header in headers)
    return Cells(headers, body, pl.Series(places, dtype=pl.Int64), unit, left_out=left_out)


def read_frame(frame: Any) -> Cells:
    """A polars or pandas frame, or a mapping of names to columns."""
    columns = frame.to_dict() if isinstance(frame, pl.DataFrame) else frame
    body = _frame(_column_texts(column) for _, column in columns.items())
    return Cells([str(name) for name in columns], body, pl.int_range(1, len(body) + 1, eager=True), "row")


def _values(text: str) -> Iterator[tuple[int, Any]]:
    # Numbers stay as they were written, so that an id of twenty digits keeps them all.
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)
    line, start, end = 1, 0, 0
    while (gap := _GAP.match(text, end)) and gap.end() < len(text):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise TableError(f"line {error.lineno} is not valid JSON: {error.msg}") from error
        except RecursionError as error:
            raise TableError(f"line {line} is nested too deeply") from error
        yield line, value


def _frame(columns: Iterable[pl.Series]) -> pl.DataFrame:
    try:
        return pl.DataFrame({str(index): column for index, column in enumerate(columns)})
    except (pl.exceptions.ShapeError, UnicodeError) as error:
        raise TableError(f"its columns differ in length, or hold something that is not text: {error}") from error


def _column_texts(column: Any) -> pl.Series:
    import numpy as np  # Reading a file does without it.

    if isinstance(getattr(column, "dtype", None), np.dtype) and column.dtype.kind in "iuf":
        column = pl.Series(np.asarray(column))
    if isinstance(column, pl.Series) and column.dtype.is_float():
        # Whole numbers turn into floats where one is missing, and the id 7 must not become "7.0".
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if isinstance(column, pl.Series) and (column.dtype.is_integer() or column.dtype == pl.String):
        return column.cast(pl.String)
    if hasattr(column, "notna"):
        column = column.astype(object).where(column.notna(), None)
    return _texts(column)


def _texts(values: Iterable[Any]) -> pl.Series:
    return pl.Series(
        [value if value is None or type(value) is str else _text(value) for value in values], dtype=pl.String
    )


def _text(value: Any) -> str | None:
    if isinstance(value, float):
        return None if math.isnan(value) else str(value).removesuffix(".0")
    if isinstance(value, Sequence | pl.Series) and not isinstance(value, str):
        return "|".join(map(str, value))
    return json.dumps(value, default=str) if isinstance(value, Mapping) else str(value)
