"""Whole tables, for training and export. Read all that belongs together in one transaction."""

import polars as pl
from sqlalchemy import select

from pocketrec_server.store import schema
from pocketrec_server.store.database import Connection
from pocketrec_server.store.frames import fetch_frame
from pocketrec_server.store.trust import SHARED

#: For each outbox, the ranges of its sequence numbers, both ends included.
Included = dict[str, list[list[int]]]


def users(connection: Connection) -> pl.DataFrame:
    return fetch_frame(connection, select(schema.users.c.id, schema.users.c.name).order_by(schema.users.c.id))


def items(connection: Connection) -> pl.DataFrame:
    """In the order of their indices."""
    return fetch_frame(connection, select(schema.items).order_by(schema.items.c.id))


def closures(connection: Connection) -> pl.DataFrame:
    return fetch_frame(connection, select(schema.closures).order_by(*schema.closures.primary_key))


def events(connection: Connection, *, limit: int | None = None) -> pl.DataFrame:
    """In the order of their arrival."""
    columns = [column for column in schema.events.c if column.name not in ("outbox", "seq")]
    return fetch_frame(connection, select(*columns).order_by(schema.events.c.id).limit(limit))


def trust(connection: Connection) -> pl.DataFrame:
    edge = schema.trust.c
    query = select(edge.user_id, edge.trusted_id, edge.weight, SHARED.label("shared"))
    query = query.join(schema.users, schema.users.c.id == edge.trusted_id)
    return fetch_frame(connection, query.order_by(edge.user_id, edge.trusted_id))


def tags(connection: Connection) -> pl.DataFrame:
    return fetch_frame(connection, select(schema.tags).order_by(*schema.tags.primary_key))


def included(connection: Connection) -> dict[int, Included]:
    """For each user, which messages of their devices have been committed."""
    receipt = schema.receipts.c
    query = select(schema.devices.c.user_id, receipt.outbox, receipt.first, receipt.last).join(schema.devices)
    ranges: dict[int, Included] = {}
    for user_id, outbox, first, last in connection.execute(query.order_by(receipt.outbox, receipt.first)):
        ranges.setdefault(user_id, {}).setdefault(outbox, []).append([first, last])
    return ranges
