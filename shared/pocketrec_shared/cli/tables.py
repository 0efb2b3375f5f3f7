"""Tables for a terminal."""

import time
from collections.abc import Iterable, Sequence

import click


def printable(text: str) -> str:
    """Users' text without the control characters that would move a terminal's cursor."""
    return text if text.isprintable() else "".join(char if char.isprintable() else " " for char in text)


def echo_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns. None is an empty cell, and a column that is empty throughout is left out."""
    cells = [["" if value is None else printable(str(value)) for value in row] for row in rows]
    lines = [header, *cells] if header and cells else cells
    widths = {
        i: max(len(line[i]) for line in lines) for i, column in enumerate(zip(*cells, strict=True)) if any(column)
    }
    for line in lines:
        click.echo("  ".join(line[i].ljust(width) for i, width in widths.items()).rstrip())


def local_time(time_s: float | None) -> str:
    return "never" if time_s is None else time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(time_s))
