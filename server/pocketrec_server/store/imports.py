"""Adding checked rows from a file. Each function returns how many rows were added, and how many changed others."""

from collections.abc import Mapping
from typing import Any

import polars as pl
from sqlalchemy import ColumnElement, Table, bindparam, false, select, true, update

from pocketrec_server.store import schema
from pocketrec_server.store.bulk import FEW_VALUES
from pocketrec_server.store.database import Connection, create_index, take_turn
from pocketrec_server.store.events import count_arrivals, last_event_id
from pocketrec_server.store.facts import note_items_changed
from pocketrec_server.store.frames import fetch_frame, insert_frame
from pocketrec_server.store.names import ensure_items, ensure_users, next_item_index

#: Two events are the same when these are. The UTC offset is left out: it only tells how the time was written.
_IDENTITY = ("user_id", "item_id", "action", "rating", "count", "time_s", "lat", "lon", "context")


def add_events(connection: Connection, rows: pl.DataFrame, now_s: int) -> tuple[int, int]:
    """A row that the file has n times and the database m times is added n - m times."""
    take_turn(connection)
    rows = _not_yet_stored(connection, _numbered(connection, rows))
    if len(rows):
        _insert_events(connection, rows)
        count_arrivals(connection, now_s, imported=len(rows))
        _approve(connection, rows["item_id"])
    return len(rows), 0


def add_items(connection: Connection, rows: pl.DataFrame) -> tuple[int, int]:
    """The file's columns overwrite an item's, empty cells included. Its other columns stay as they are."""
    take_turn(connection)
    rows = rows.rename({"item": "name"}).with_columns(withheld=False).unique("name", maintain_order=True)
    item = schema.items.c
    stored = fetch_frame(connection, select(*item[("id", *rows.columns)]).where(_narrowed(item.name, rows["name"])))
    rows = rows.join(stored, on=rows.columns, how="anti", nulls_equal=True, maintain_order="left")
    rows = rows.join(stored.select("name", "id"), on="name", how="left", maintain_order="left")
    added = rows["id"].null_count()
    if len(rows):
        next_free = pl.col("id").is_null().cum_sum().cast(pl.Int64) + next_item_index(connection) - 1
        insert_frame(connection, schema.items, rows.with_columns(pl.col("id").fill_null(next_free)), key=("id",))
        note_items_changed(connection)
    return added, len(rows) - added


def add_trust(connection: Connection, rows: pl.DataFrame) -> tuple[int, int]:
    take_turn(connection)
    return _merge(connection, schema.trust, _numbered(connection, rows).with_columns(imported=True))


def add_tags(connection: Connection, rows: pl.DataFrame) -> tuple[int, int]:
    take_turn(connection)
    added, _ = _merge(connection, schema.tags, _numbered(connection, rows))
    if added:
        note_items_changed(connection)
    return added, 0


def _not_yet_stored(connection: Connection, rows: pl.DataFrame) -> pl.DataFrame:
    """Only events of the file's own span of time, and of its people if they are few, are read to compare with."""
    event, times_s = schema.events.c, rows["time_s"]
    in_span = event.time_s.between(times_s.min(), times_s.max()) if times_s.count() else false()
    query = select(*event[_IDENTITY]).where(_narrowed(event.user_id, rows["user_id"]))
    query = query.where(in_span | event.time_s.is_(None) if times_s.has_nulls() else in_span)
    stored = fetch_frame(connection, query)
    if stored.is_empty():
        return rows
    # Going down the stored rows and then the file's, a balance of each event turns positive at its first new copy.
    both = pl.concat([stored.lazy().with_columns(balance=-1), rows.lazy().select(*_IDENTITY, balance=1)])
    is_new = both.with_columns(pl.col("count").fill_null(1.0)).select(pl.col("balance").cum_sum().over(_IDENTITY) > 0)
    return rows.filter(is_new.collect().to_series()[len(stored) :])


def _insert_events(connection: Connection, rows: pl.DataFrame) -> None:
    # Building an index from sorted rows beats growing it. PostgreSQL would hold readers up meanwhile.
    rebuilding = connection.dialect.name == "sqlite" and len(rows) > last_event_id(connection)
    rebuilt = [index for index in schema.events.indexes if rebuilding and not index.unique]
    for index in rebuilt:
        index.drop(connection)
    insert_frame(connection, schema.events, rows)
    for index in rebuilt:
        create_index(connection, index)


def _merge(connection: Connection, table: Table, rows: pl.DataFrame) -> tuple[int, int]:
    key = tuple(column.name for column in table.primary_key)
    stored = fetch_frame(connection, select(table).where(_narrowed(table.c.user_id, rows["user_id"])))
    rows = rows.unique(key).join(stored, on=rows.columns, how="anti").sort(key)
    insert_frame(connection, table, rows, key=key)
    changed = len(rows.join(stored, on=key, how="semi"))
    return len(rows) - changed, changed


def _narrowed(column: ColumnElement[Any], values: pl.Series) -> ColumnElement[bool]:
    """Selects at least the rows that have one of these values, null included."""
    if len(distinct := values.drop_nulls().unique()) > FEW_VALUES:
        return true()
    named = column.in_(distinct.to_list())
    return named | column.is_(None) if values.has_nulls() else named


def _numbered(connection: Connection, rows: pl.DataFrame) -> pl.DataFrame:
    """Replaces the names in `user`, `trusted` and `item` by numbers in `user_id` and so on, and makes the new ones."""
    for column in ("user", "trusted", "item"):
        if column in rows:
            names = rows[column].drop_nulls().unique(maintain_order=True).to_list()
            ids: Mapping[str, Any] = (
                ensure_items(connection, names, withheld=False) if column == "item" else ensure_users(connection, names)
            )
            numbers = rows[column].replace_strict(ids, default=None, return_dtype=pl.Int64)
            rows = rows.with_columns(numbers.alias(f"{column}_id")).drop(column)
    return rows


def _approve(connection: Connection, item_ids: pl.Series) -> None:
    """An item in the operator's own file is no longer one that only a device has named."""
    withheld = select(schema.items.c.id).where(schema.items.c.withheld, _narrowed(schema.items.c.id, item_ids))
    waiting = fetch_frame(connection, withheld)["id"]
    if approved := [{"item": item} for item in waiting.filter(waiting.is_in(item_ids.unique().implode()))]:
        statement = update(schema.items).where(schema.items.c.id == bindparam("item")).values(withheld=False)
        connection.execute(statement, approved)
        note_items_changed(connection)
