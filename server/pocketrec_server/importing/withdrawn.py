"""Keeping an old file from bringing back what people have withdrawn."""

import polars as pl

from pocketrec_server.store import ledger
from pocketrec_server.store.database import Connection, take_turn

REASON = "an erased person or trust that was ended"


def without_withdrawn(connection: Connection, rows: pl.DataFrame) -> pl.DataFrame:
    """Call it in the transaction that adds the rows."""
    take_turn(connection)
    for column in {"user", "trusted"} & set(rows.columns):
        if erased := ledger.erased_among(connection, rows[column].drop_nulls().unique()):
            rows = rows.filter(~pl.col(column).is_in(erased).fill_null(False))
    if "trusted" in rows and len(rows) and (ended := ledger.subjects(connection, ledger.Kind.TRUST_ENDED)):
        rows = rows.filter(pl.Series(ledger.pair(*edge) not in ended for edge in rows["user", "trusted"].iter_rows()))
    return rows
