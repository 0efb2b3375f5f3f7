"""Many rows at a time, as polars frames. They go straight through the driver, which takes half the time."""

from typing import Any

import numpy as np
import polars as pl
from sqlalchemy import Select, Table

from pocketrec_server.store.database import Connection

_TYPES: dict[type, type[pl.DataType]] = {bool: pl.Boolean, int: pl.Int64, float: pl.Float64, str: pl.String}
#: Few enough to be freed before they set the garbage collector off.
_ROWS_PER_FETCH = 600
_ROWS_PER_SLICE = 50_000
_ROWS_PER_INSERT = 100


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
    quote = connection.dialect.identifier_preparer.quote
    names = [quote(table.c[name].name) for name in frame.columns]
    row = f"({','.join(['?' if connection.dialect.paramstyle == 'qmark' else '%s'] * len(names))})"
    changes = ",".join(f"{name}=excluded.{name}" for name in names)
    ending = f"ON CONFLICT ({','.join(key)}) DO UPDATE SET {changes}" if key else ""
    # Else SQLite copies each page that a statement touches, in case it has to undo that one statement alone.
    verb = "INSERT OR FAIL" if connection.dialect.name == "sqlite" else "INSERT"
    for piece in frame.iter_slices(_ROWS_PER_SLICE):
        cells = np.empty(piece.shape, object)
        for index, column in enumerate(piece):
            cells[:, index] = column.to_list()
        for start in range(0, len(cells), _ROWS_PER_INSERT):
            rows = cells[start : start + _ROWS_PER_INSERT]
            statement = f"{verb} INTO {table.name} ({','.join(names)}) VALUES {','.join([row] * len(rows))} {ending}"
            connection.exec_driver_sql(statement, tuple(rows.ravel().tolist()))
