"""CSV and its relatives."""

import csv
import io
import re
from collections.abc import Iterator, Sequence

import polars as pl

from pocketrec_server.importing.errors import TableError
from pocketrec_server.importing.formats.cells import MAX_COLUMNS, TOP_ROWS, Cells, header_index
from pocketrec_server.importing.layouts import Layout

#: Of two that fit equally well, the earlier is taken: decimal commas and titles put commas into any kind of file.
_SEPARATORS = ("\t", "::", "|", ";", ",", " ")
_TOP_CHARACTERS = 100_000
_PIECE_CHARACTERS = 2**24
_JOINER = "\0"
#: A pattern for more would be slow to build.
_MOST_REGULAR_COLUMNS = 100


def read_delimited(text: str, layout: Layout, names: Sequence[str]) -> Cells:
    """`text` has no NUL, and its lines end in a line feed."""
    top = text[:_TOP_CHARACTERS].split("\n")[:TOP_ROWS]
    separator = _separator(top, layout, names)
    rows = _split_top(top, separator)
    header = header_index(rows, layout, names)
    skipped = 0 if header is None else header + 1
    width = len(rows[header]) if header is not None else max(len(names), len(next(filter(any, rows), [])))
    if width > MAX_COLUMNS:
        raise TableError(f"it has {width:,} columns, and the limit is {MAX_COLUMNS:,}")
    records = _records(text[sum(len(line) + 1 for line in top[:skipped]) :], separator, skipped + 1, width)
    # A table copied from a Markdown page ends with its fence.
    records = records.filter(pl.col("fields").list.first() != "```")

    long = records.filter(pl.col("fields").list.len() > width)
    long = long.filter(pl.col("fields").list.slice(width).list.join("").str.strip_chars() != "")
    if len(long):
        line, fields = long.row(0)
        raise TableError(
            f"line {line} has {len(fields)} fields, and the table has {width} columns: "
            f"put quotes around a value that holds {separator!r}"
        )
    body = records.select(pl.col("fields").list.get(i, null_on_oob=True).alias(str(i)) for i in range(width))
    headers = [""] * width if header is None else rows[header]
    return Cells(headers, body, records["line"], "line", continental=separator == ";")


def _separator(top: Sequence[str], layout: Layout, names: Sequence[str]) -> str:
    def fit(separator: str) -> tuple[int, ...]:
        rows = _split_top(top, separator)
        if names:
            if separator == " " and len(names) == 1:
                return (0,)
            return (sum(len(row) >= max(len(names), 2) for row in rows),)
        header = max(rows, key=layout.score)
        required, known = layout.score(header)
        # Any title has spaces, so they separate only a header of several known names.
        return (0, 0) if separator == " " and known < 2 else (required, known, len(header) > 1 or separator == ",")

    return max(_SEPARATORS, key=fit)


def _split_top(top: Sequence[str], separator: str) -> list[list[str]]:
    if separator == "::":
        return [line.split(separator) for line in top]
    lines = [line.strip() for line in top] if separator == " " else top
    return [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines]


def _pieces(text: str) -> Iterator[str]:
    """Whole lines. To split text polars reserves 16 times its size in one block, which a small machine may refuse."""
    start = 0
    while (end := text.find("\n", start + _PIECE_CHARACTERS)) >= 0:
        yield text[start:end]
        start = end + 1
    yield text[start:]


def _records(text: str, separator: str, first_line: int, width: int) -> pl.DataFrame:
    """Columns `line`, where a record starts, and `fields`."""
    if separator == " ":
        text = re.sub(r"(?m)^ +| +(?= )", "", text) if '"' not in text else text
    pieces = [pl.Series("fields", [piece]).str.split("\n").explode() for piece in _pieces(text)]
    lines = pl.concat(pieces).to_frame().with_row_index("line", first_line)
    quoted = '"' in text and separator != "::"
    if quoted and _are_regular(filled := lines.filter(pl.col("fields") != ""), separator, width):
        return filled.with_columns(fields=_regular_fields(filled["fields"], separator, width))
    records = lines.with_columns(pl.concat([piece.str.split(separator) for piece in pieces]))
    if not quoted:
        return records
    if separator == "\t" and records.filter(lines["fields"] != "")["fields"].list.len().n_unique() == 1:
        # Such files seldom escape their quotes. As every line is a whole record, only a quoted field loses them.
        field = pl.element()
        unquoted = field.str.extract(r'^"((?:[^"]|"")*)"$').str.replace_all('""', '"', literal=True)
        return records.with_columns(pl.col("fields").list.eval(unquoted.fill_null(field)))

    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    starts, joined = [first_line], []
    try:
        for row in reader:
            joined.append(_JOINER.join(row))
            starts.append(first_line + reader.line_num)
    except csv.Error as error:
        raise TableError(
            f"line {starts[-1]} has a quote that is not closed where its value ends, or a value that is too long: "
            f'inside quotes, write a quote twice, as in "12"" pizza" ({error})'
        ) from error
    return pl.DataFrame({"line": starts[:-1], "fields": pl.Series(joined).str.split(_JOINER)})


def _are_regular(lines: pl.DataFrame, separator: str, width: int) -> bool:
    """Whether each line is a whole record, quoted as RFC 4180 says. polars would read some others wrongly, unasked."""
    mark = rf"\x{ord(separator):02x}"
    field = f'(?:"(?:[^"]|"")*"|[^"{mark}]*)'
    pattern = f"^{field}(?:{mark}{field}){{{width - 1}}}$"
    return separator != " " and 1 < width <= _MOST_REGULAR_COLUMNS and lines["fields"].str.contains(pattern).all()


def _regular_fields(lines: pl.Series, separator: str, width: int) -> pl.Series:
    # After a header of ours, polars cannot take the first characters for a byte order mark or for compression.
    header = pl.Series([separator.join(map(str, range(width)))])
    text = pl.concat([header, lines]).str.join("\n").cast(pl.Binary).item()
    fields = pl.read_csv(text, separator=separator, infer_schema=False)
    return fields.select(pl.concat_arr(pl.all().fill_null("")).arr.to_list()).to_series()
