"""Frames in the shape of the database's tables, made into the arrays that learning takes."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pocketrec_server.importing.codes import context_columns, positions
from pocketrec_server.importing.zones import offsets_s, zones_at
from pocketrec_server.learning.dataset import MISSING, NO_TIME, Dataset, Events, Item, Tags, Trust
from pocketrec_shared.actions import Action

#: About 10 m: the same spot, written with fewer decimals.
_SAME_SPOT_DEGREES = 1e-4


def assemble(
    users: pl.DataFrame,
    items: pl.DataFrame,
    events: pl.DataFrame,
    trust: pl.DataFrame,
    tags: pl.DataFrame,
    closures: Sequence[tuple[int, int, int]] = (),
) -> Dataset:
    """`items` is in the order of its indices, and may lack any column but `name`. Events keep their order."""

    def user(frame: pl.DataFrame, column: str = "user_id") -> NDArray[np.int32]:
        return _array(positions(frame[column], users["id"]), np.int32, MISSING)

    places = items.select(
        items.get_column(name, default=pl.repeat(None, len(items), dtype=kind, eager=True).alias(name))
        for name, kind in (("lat", pl.Float64), ("lon", pl.Float64), ("timezone", pl.String))
    )
    places = places.with_columns(pl.col("timezone").fill_null(zones_at(places["lat"], places["lon"])))
    events = events.with_columns(action=_actions(events))
    lat, lon = _where_chosen(events, places)
    context, context_values = _context(events["context"])
    tag_names = tags["tag"].unique().sort()
    return Dataset(
        users=users["name"].to_list(),
        items=_items(items.with_columns(places["timezone"]), closures),
        events=Events(
            user=user(events),
            item=_array(events["item_id"], np.int32),
            action=_array(events["action"], np.int8),
            rating=_array(events["rating"], np.float32, np.nan),
            count=_array(events["count"], np.float32, 1),
            time_s=_array(events["time_s"], np.int64, NO_TIME),
            utc_offset_s=_array(_utc_offsets(events, places), np.int32),
            lat=_array(lat, np.float64, np.nan),
            lon=_array(lon, np.float64, np.nan),
            context=context,
        ),
        trust=Trust(
            user(trust),
            user(trust, "trusted_id"),
            _array(trust["weight"], np.float32),
            _array(trust["shared"], bool, False),
        ),
        tags=Tags(user(tags), _array(tags["item_id"], np.int32), _array(positions(tags["tag"], tag_names), np.int32)),
        tag_names=tag_names.to_list(),
        context=context_values,
    )


def _array(column: pl.Series, dtype: Any, missing: float = 0) -> NDArray[Any]:
    return np.array(column.fill_null(missing).to_numpy(), dtype)


def _items(items: pl.DataFrame, closures: Sequence[tuple[int, int, int]]) -> list[Item]:
    closed: dict[int, tuple[tuple[int, int], ...]] = {}
    for index, from_s, until_s in closures:
        closed[index] = (*closed.get(index, ()), (from_s, until_s))
    columns = {field.name: [field.default] * len(items) for field in fields(Item)}
    columns |= {column.name: column.to_list() for column in items if column.name in columns}
    columns["id"] = items["name"].to_list()
    columns["tags"] = [tuple(joined.split("|")) if isinstance(joined, str) else () for joined in columns["tags"]]
    columns["closures"] = [closed.get(index, ()) for index in range(len(items))]
    for flag in ("pick", "hidden", "withheld"):
        columns[flag] = list(map(bool, columns[flag]))
    return [Item(*values) for values in zip(*columns.values(), strict=True)]


def _actions(events: pl.DataFrame) -> pl.Expr:
    def codes(rated: bool) -> pl.Expr:
        known = {name: int(Action.of(name, rated)) for name in events["action"].drop_nulls().unique()}
        return pl.col("action").replace_strict(known, default=int(Action.of(None, rated)), return_dtype=pl.Int8)

    return pl.when(pl.col("rating").is_null()).then(codes(False)).otherwise(codes(True))


def _context(contexts: pl.Series) -> tuple[NDArray[np.int32], dict[str, list[str]]]:
    columns, context_of_event = context_columns(contexts)
    values = {name: column.drop_nulls().unique().sort() for name, column in columns.items()}
    codes = [_array(positions(column, values[name]), np.int32, MISSING) for name, column in columns.items()]
    matrix = np.column_stack(codes)[context_of_event.to_numpy()] if codes else np.empty((len(contexts), 0), np.int32)
    return matrix, {name: column.to_list() for name, column in values.items()}


def _utc_offsets(events: pl.DataFrame, places: pl.DataFrame) -> pl.Series:
    """An event that says nothing of its zone took place in its item's."""
    unplaced_s = events["time_s"].set(events["utc_offset_s"].is_not_null(), None)
    if not unplaced_s.count():
        return events["utc_offset_s"]
    return events["utc_offset_s"].fill_null(offsets_s(unplaced_s, places["timezone"].gather(events["item_id"])))


def _where_chosen(events: pl.DataFrame, places: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
    """A check-in at the item's own position tells nothing of distance, so it takes the person's position before it.

    That is the place that they last went to, rather than where they chose it from. So a return to the same place keeps
    its position, and a file that already gives each event the previous place is left as it is.
    """
    axes = ("lat", "lon")
    frame = events.select("user_id", "time_s", "action", *axes).with_columns(
        places[axis].gather(events["item_id"]).alias(f"item_{axis}") for axis in axes
    )
    at_item = pl.all_horizontal((pl.col(axis) - pl.col(f"item_{axis}")).abs() < _SAME_SPOT_DEGREES for axis in axes)
    if not frame.select(at_item.any()).item():
        return events["lat"], events["lon"]
    went = pl.col("action").is_in([int(Action.CHOOSE), int(Action.VISIT)])
    in_order = pl.col("user_id").is_not_null() & pl.col("time_s").is_not_null()

    def chosen_from(axis: str) -> pl.Expr:
        after = pl.when(in_order).then(pl.coalesce(pl.when(went).then(f"item_{axis}"), axis))
        before = after.forward_fill().shift().over("user_id", order_by="time_s")
        return pl.when(at_item).then(pl.when(in_order).then(before)).otherwise(axis).alias(axis)

    lat, lon = frame.select(map(chosen_from, axes))
    return lat, lon
