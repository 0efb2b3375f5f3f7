"""The events as CSV that `import events` reads back exactly."""

from typing import BinaryIO

import polars as pl

from pocketrec_server.importing.codes import context_columns, positions
from pocketrec_server.importing.formulas import as_text
from pocketrec_server.importing.layouts import CONTEXT_PREFIX, EVENTS
from pocketrec_server.importing.rows import ANONYMOUS
from pocketrec_server.store import snapshot
from pocketrec_server.store.database import Store

_ROWS_PER_WRITE = 200_000


def export_events(store: Store, file: BinaryIO) -> int:
    """Columns that no event uses are left out. Returns the number of events."""
    with store.read() as connection:
        users, items, events = snapshot.users(connection), snapshot.items(connection), snapshot.events(connection)
    contexts, context_of_event = context_columns(events["context"])
    offset_min = pl.col("utc_offset_s").fill_null(0) // 60
    frame = events.select(
        users["name"].gather(positions(events["user_id"], users["id"])).fill_null(ANONYMOUS).alias("user"),
        items["name"].gather(events["item_id"]).alias("item"),
        *("action", "rating", "count"),
        (pl.from_epoch(pl.col("time_s") + offset_min * 60).dt.to_string("%FT%T") + _ending(offset_min)).alias("time"),
        # An offset of zero alone would leave the zone to the position.
        pl.when(pl.col("utc_offset_s") == 0).then(pl.lit("UTC")).alias("timezone"),
        *("lat", "lon"),
        *(values.gather(context_of_event).alias(_header(name)) for name, values in contexts.items()),
    )
    frame = frame.select(column.name for column in frame if column.count() or column.name in EVENTS.required)
    for start in range(0, max(len(frame), 1), _ROWS_PER_WRITE):
        piece = frame.slice(start, _ROWS_PER_WRITE).with_columns(as_text(pl.col(pl.String)))
        file.write(piece.write_csv(include_header=start == 0).encode())
    return len(frame)


def _ending(offset_min: pl.Expr) -> pl.Expr:
    hours, minutes = (part.cast(pl.String).str.zfill(2) for part in (offset_min.abs() // 60, offset_min.abs() % 60))
    sign = pl.when(offset_min < 0).then(pl.lit("-")).otherwise(pl.lit("+"))
    return pl.when(offset_min == 0).then(pl.lit("Z")).otherwise(pl.format("{}{}:{}", sign, hours, minutes))


def _header(name: str) -> str:
    stands_alone = name[0].isalnum() and not EVENTS.meaning(name) and not name.startswith(CONTEXT_PREFIX)
    return name if stands_alone else CONTEXT_PREFIX + name
