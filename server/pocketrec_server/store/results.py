"""How often items were shown and chosen, summed as events arrive."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import ColumnElement, Integer, Select, Subquery, cast, delete, func, null, select

from pocketrec_server.store import schema
from pocketrec_server.store.bulk import add_counts
from pocketrec_server.store.database import Connection
from pocketrec_server.store.schema import devices, items, result_totals

By = Literal["item", "device", "release"]
#: The actions that count as choosing.
CHOICES = ("choose", "like")
#: The rows of older releases are pruned. Their sums stay.
DETAILED_RELEASES = 100
_detail = schema.results.c


@dataclass(frozen=True)
class Result:
    #: An item's or a device's id, or a release's number, which is 0 where the device had reported none.
    key: str
    label: str | None
    shown: int
    chosen: int


def count_results(
    connection: Connection, device_id: str, release_id: int, shown: Mapping[int, int], chosen: Mapping[int, int]
) -> None:
    """`shown` and `chosen` are counts by item index."""
    if not (item_ids := sorted({*shown, *chosen})):
        return
    counts = {name: [of.get(item, 0) for item in item_ids] for name, of in (("shown", shown), ("chosen", chosen))}
    where: dict[str, Sequence[Any]] = {
        "device_id": [device_id] * len(item_ids),
        "release_id": [release_id] * len(item_ids),
        "item_id": item_ids,
    }
    add_counts(connection, schema.results, {**where, **counts})
    kinds, keys = ["device", "release", *["item"] * len(item_ids)], [device_id, *map(str, [release_id, *item_ids])]
    totals = {name: [sum(column), sum(column), *column] for name, column in counts.items()}
    add_counts(connection, result_totals, {"kind": kinds, "key": keys, **totals})


def take_back(connection: Connection, device_id: str, item_id: int) -> None:
    """A choice that was undone comes off the latest release under which that device chose the item."""
    own = _detail.device_id == device_id, _detail.item_id == item_id, _detail.chosen > 0
    if (release_id := connection.scalar(select(func.max(_detail.release_id)).where(*own))) is not None:
        count_results(connection, device_id, release_id, {}, {item_id: -1})


def prune_results(connection: Connection, newest_release_id: int) -> None:
    if newest_release_id > DETAILED_RELEASES:
        connection.execute(delete(schema.results).where(_detail.release_id <= newest_release_id - DETAILED_RELEASES))


def forget_devices(connection: Connection, device_ids: Sequence[str]) -> None:
    """The sums by item and by release stay, as they name nobody."""
    connection.execute(delete(schema.results).where(_detail.device_id.in_(device_ids)))
    connection.execute(delete(result_totals).filter_by(kind="device").where(result_totals.c.key.in_(device_ids)))


def results(
    connection: Connection,
    by: By,
    *,
    device: str | None = None,
    item: str | None = None,
    limit: int | None = 50,
    offset: int = 0,
) -> list[Result]:
    """The most shown first, or the newest release. `device` and `item` narrow it to one of each."""

    def order(sums: Subquery) -> list[ColumnElement[Any]]:
        return [sums.c.key.desc()] if by == "release" else [sums.c.shown.desc(), sums.c.chosen.desc(), sums.c.key]

    every = _sums(by, device, item).subquery()
    sums = select(every).order_by(*order(every)).limit(limit).offset(offset).subquery()  # Only these get names.
    query: Select[Any, Any] = select(sums.c.key, null())
    if by == "item":
        query = select(items.c.name, items.c.title).join_from(sums, items, items.c.id == sums.c.key)
    elif by == "device":
        query = select(sums.c.key, devices.c.name).outerjoin_from(sums, devices, devices.c.id == sums.c.key)
    rows = connection.execute(query.add_columns(sums.c.shown, sums.c.chosen).order_by(*order(sums)))
    return [Result(str(key), label, int(shown), int(chosen)) for key, label, shown, chosen in rows]


def result_rows(connection: Connection) -> Iterator[tuple[str, str, int, int, int]]:
    """Item, device, release, shown and chosen."""
    query = select(items.c.name, *_detail[("device_id", "release_id", "shown", "chosen")])
    query = query.join_from(schema.results, items, items.c.id == _detail.item_id).order_by(*schema.results.primary_key)
    yield from connection.execute(query.execution_options(yield_per=10_000))


def _sums(by: By, device: str | None, item: str | None) -> Select[Any]:
    if device is None and item is None:
        key = result_totals.c.key if by == "device" else cast(result_totals.c.key, Integer)
        return select(key.label("key"), *result_totals.c[("shown", "chosen")]).where(result_totals.c.kind == by)
    column = _detail[f"{by}_id"]
    query = select(column.label("key"), *(func.sum(_detail[name]).label(name) for name in ("shown", "chosen")))
    if device is not None:
        query = query.where(_detail.device_id == device)
    if item is not None:
        query = query.where(_detail.item_id == select(items.c.id).where(items.c.name == item).scalar_subquery())
    return query.group_by(column)
