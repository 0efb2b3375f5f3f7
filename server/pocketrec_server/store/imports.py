"""Adding checked rows from a file. Each function returns how many rows were added, and how many changed others."""

from collections.abc import Mapping
from typing import Any

import polars as pl
from sqlalchemy import Table, bindparam, func, or_, select, update

from pocketrec_server.store import schema
from pocketrec_server.store.database import Connection, take_turn
from pocketrec_server.store.events import count_arrivals
from pocketrec_server.store.facts import note_items_changed
from pocketrec_server.store.frames import fetch_frame, insert_frame
from pocketrec_server.store.names import ensure_items, ensure_users

#: Two events are the same when these are. The UTC offset is left out: it only tells how the time was written.
_IDENTITY = ("user_id", "item_id", "action", "rating", "count", "time_s", "lat", "lon", "context")
_FEW_USERS = 10_000


def add_events(connection: Connection, rows: pl.DataFrame, now_s: int) -> tuple[int, int]:
    """A row that the file has n times and the database m times is added n - m times."""
    take_turn(connection)
    rows = _numbered(connection, rows)
    events, users = schema.events, rows["user_id"].drop_nulls().unique()
    query = select(*(events.c[name] for name in _IDENTITY))
    if len(users) <= _FEW_USERS:
        anonymous = [events.c.user_id.is_(None)] if rows["user_id"].null_count() else []
        query = query.where(or_(events.c.user_id.in_(users.to_list()), *anonymous))
    stored = fetch_frame(connection, query)
    if len(stored):
        identity = pl.struct(*(pl.col(name).fill_null(1.0) if name == "count" else name for name in _IDENTITY))
        known = stored.group_by(identity.alias("identity")).len("times")
        rows = rows.with_columns(identity=identity).join(known, on="identity", how="left", maintain_order="left")
        rows = rows.filter(pl.int_range(pl.len()).over("identity") >= pl.col("times").fill_null(0))
        rows = rows.drop("identity", "times")
    if len(rows):
        _insert_events(connection, rows)
        count_arrivals(connection, now_s, imported=len(rows))
        _approve(connection, rows["item_id"])
    return len(rows), 0


def add_items(connection: Connection, rows: pl.DataFrame) -> tuple[int, int]:
    """The file's columns overwrite an item's, empty cells included. Its other columns stay as they are."""
    take_turn(connection)
    rows = rows.rename({"item": "name"}).with_columns(withheld=False).unique("name", maintain_order=True)
    stored = fetch_frame(connection, select(schema.items.c.id, *(schema.items.c[name] for name in rows.columns)))
    rows = rows.join(stored, on=rows.columns, how="anti", nulls_equal=True, maintain_order="left")
    rows = rows.join(stored.select("name", "id"), on="name", how="left", maintain_order="left")
    added = rows["id"].null_count()
    if len(rows):
        next_free = pl.col("id").is_null().cum_sum().cast(pl.Int64) + len(stored) - 1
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


def _insert_events(connection: Connection, rows: pl.DataFrame) -> None:
    # Building an index from sorted rows beats growing it. PostgreSQL would hold readers up meanwhile.
    stored = connection.scalar(select(func.max(schema.events.c.id))) or 0
    rebuilding = connection.dialect.name == "sqlite" and len(rows) > stored
    rebuilt = [index for index in schema.events.indexes if rebuilding and not index.unique]
    for index in rebuilt:
        index.drop(connection)
    insert_frame(connection, schema.events, rows)
    for index in rebuilt:
        index.create(connection)


def _merge(connection: Connection, table: Table, rows: pl.DataFrame) -> tuple[int, int]:
    key = tuple(column.name for column in table.primary_key)
    stored = fetch_frame(connection, select(table))
    rows = rows.unique(key).join(stored, on=rows.columns, how="anti").sort(key)
    insert_frame(connection, table, rows, key=key)
    changed = len(rows.join(stored, on=key, how="semi"))
    return len(rows) - changed, changed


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
    waiting = fetch_frame(connection, select(schema.items.c.id).where(schema.items.c.withheld))["id"]
    if approved := [{"item": item} for item in waiting.filter(waiting.is_in(item_ids.unique().implode()))]:
        statement = update(schema.items).where(schema.items.c.id == bindparam("item")).values(withheld=False)
        connection.execute(statement, approved)
        note_items_changed(connection)
