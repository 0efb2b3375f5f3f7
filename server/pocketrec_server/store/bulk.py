"""Inserting many rows. They go straight through the driver, many to a statement, which takes a third of the time."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Table

from pocketrec_server.store.database import Connection

#: To look for more values than this, reading the whole table is quicker than naming each.
FEW_VALUES = 10_000
_ROWS_PER_INSERT = 100


def placeholders(connection: Connection, count: int) -> str:
    """In brackets, as the driver spells them."""
    return f"({','.join(['?' if connection.dialect.paramstyle == 'qmark' else '%s'] * count)})"


def insert_columns(
    connection: Connection, table: Table, columns: Mapping[str, Sequence[Any]], on_conflict: str | None = None
) -> None:
    """Adds the rows in their order. Values are in the driver's own types, so JSON is text.

    `on_conflict` is the SQL that follows those words.
    """
    width = len(columns)
    cells: list[Any] = [None] * sum(map(len, columns.values()))
    for index, values in enumerate(columns.values()):
        cells[index::width] = values
    names = ",".join(connection.dialect.identifier_preparer.quote(table.c[name].name) for name in columns)
    row = placeholders(connection, width)
    ending = f"ON CONFLICT {on_conflict}" if on_conflict else ""
    # Else SQLite copies each page that a statement touches, in case it has to undo that one statement alone.
    verb = "INSERT OR FAIL" if connection.dialect.name == "sqlite" else "INSERT"
    step = _ROWS_PER_INSERT * width
    blocks = [tuple(cells[start : start + step]) for start in range(0, len(cells), step)]
    for alike in filter(None, (blocks[:-1], blocks[-1:])):
        rows = ",".join([row] * (len(alike[0]) // width))
        connection.exec_driver_sql(f"{verb} INTO {table.name} ({names}) VALUES {rows} {ending}", alike)


def add_counts(connection: Connection, table: Table, columns: Mapping[str, Sequence[Any]]) -> None:
    """Inserts each row or, where its key is there already, adds to the other columns. No key may come twice."""
    key = table.primary_key.columns.keys()
    sums = ",".join(f"{name}={table.name}.{name}+excluded.{name}" for name in columns if name not in key)
    insert_columns(connection, table, columns, f"({','.join(key)}) DO UPDATE SET {sums}")
