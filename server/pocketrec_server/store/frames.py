"""Many rows at a time, as polars frames. They go straight through the driver, which takes half the time."""

from typing import Any

import polars as pl
from sqlalchemy import Select, Table

from pocketrec_server.store.bulk import insert_columns
from pocketrec_server.store.database import Connection

_TYPES: dict[type, type[pl.DataType]] = {bool: pl.Boolean, int: pl.Int64, float: pl.Float64, str: pl.String}
#: Few enough to be freed before they set the garbage collector off.
_ROWS_PER_FETCH = 600
_ROWS_PER_SLICE = 10_000


def fetch_frame(connection: Connection, query: Select[*tuple[Any, ...]]) -> pl.DataFrame:
    schema = {name: _TYPES[column.type.python_type] for name, column in query.selected_columns.items()}
    pieces = [pl.DataFrame(schema=schema)]
    with connection.execute(query) as result:
        while rows := result.cursor.fetchmany(_ROWS_PER_FETCH):
            columns = zip(schema.items(), zip(*rows, strict=True), strict=True)
            pieces.append(
                pl.DataFrame([pl.Series(name, values, kind, strict=False) for (name, kind), values in columns])
            )
    return pl.concat(pieces, rechunk=True)


def insert_frame(connection: Connection, table: Table, frame: pl.DataFrame, *, key: tuple[str, ...] = ()) -> None:
    """Adds the rows in their order. With the columns of a `key`, a row that is there already is overwritten."""
    if not key:
        frame = frame.select(column.name for column in frame if column.count())
    changes = ",".join(f'"{name}"=excluded."{name}"' for name in frame.columns)
    overwriting = f"({','.join(key)}) DO UPDATE SET {changes}" if key else None
    for piece in frame.iter_slices(_ROWS_PER_SLICE):
        insert_columns(connection, table, {column.name: column.to_list() for column in piece}, overwriting)
