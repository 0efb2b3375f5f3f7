"""Events, items and trust. What comes in goes through the same checks as a file."""

from collections.abc import Sequence
from http import HTTPStatus
from itertools import groupby
from typing import Annotated, Any

from flask import abort
from pydantic import Field

from pocketrec_server.rights import family
from pocketrec_server.store import catalogue, listing, names
from pocketrec_server.web.api.endpoints import Call, Endpoints, Shape
from pocketrec_server.web.api.fields import MAX_ROWS, Context, Done, Id, Limit, Page, Time, Words
from pocketrec_shared.ranking.query import MAX_TIME_S
from pocketrec_shared.sync.events import Json

endpoint = Endpoints("data")
_Rows = Field(min_length=1, max_length=MAX_ROWS)
_Second = Annotated[int, Field(ge=0, lt=MAX_TIME_S)]


class _Event(Shape):
    #: None is an anonymous visitor.
    user: Id | None
    item: Id
    action: Words | None = None
    rating: float | None = None
    count: float | None = None
    lat: float | None = None
    lon: float | None = None


class NewEvent(_Event):
    time: Time | None = None
    timezone: Words | None = None
    context: Context = Field(default={})


class Event(_Event):
    id: int
    action: str | None
    time_s: int | None
    utc_offset_s: int | None
    context: dict[str, str]
    device: str | None


class Item(Shape):
    item: Id
    title: str | None = None
    description: str | None = None
    category: str | None = None
    tags: list[str] | None = None
    lat: float | None = None
    lon: float | None = None
    price: float | None = None
    opening_hours: str | None = None
    timezone: str | None = None
    app_class: str | None = None
    min_kbps: float | None = None
    min_memory_mb: float | None = None
    pick: bool | None = None
    hidden: bool | None = None


class StoredItem(Item):
    #: Only a device has named it.
    withheld: bool
    closures: list[tuple[int, int]]


class Pair(Shape):
    user: Id
    trusted: Id


class Edge(Pair):
    weight: float = 1.0


class Closure(Shape):
    item: Id
    from_s: _Second
    until_s: _Second


class Added(Shape):
    added: int
    updated: int
    already_there: int
    left_out: int


class NewEvents(Shape):
    events: Annotated[list[NewEvent], _Rows]


class EventQuery(Shape):
    after: Annotated[int, Field(ge=0, lt=2**63, description="The id of the last event that you have.")] = 0
    user: Id | None = None
    limit: Limit = 100


class Events(Shape):
    events: list[Event]


class NewItems(Shape):
    items: Annotated[list[Item], _Rows]


class ItemQuery(Page):
    item: Id | None = None


class Items(Shape):
    items: list[StoredItem]


class NewTrust(Shape):
    trust: Annotated[list[Edge], _Rows]


class TrustQuery(Page):
    user: Id | None = None


class Trust(Shape):
    trust: list[Edge]


@endpoint("POST", "/events", NewEvents, gives=Added)
def add_events(call: Call, asked: NewEvents) -> Json:
    """Add events: all of them, or none.

    One that is equal to a stored event is not added again. An event needs a time, unless the request has an
    Idempotency-Key: it then gets the server's.
    """
    if not call.has_key and any(event.time is None for event in asked.events):
        abort(HTTPStatus.BAD_REQUEST, "give each event a time, or send an Idempotency-Key: a retry must count once")
    rows = [
        event.model_dump(exclude={"context"})
        | {"user": event.user or "(anonymous)", "time": call.now_s if event.time is None else event.time}
        | {f"context:{name}": value for name, value in event.context.items()}
        for event in asked.events
    ]
    return _add(call, "events", [rows])


@endpoint("GET", "/events", EventQuery, gives=Events)
def list_events(call: Call, asked: EventQuery) -> Json:
    """List events in the order of their arrival."""
    return {"events": listing.events(call.connection, asked.user, asked.after, asked.limit)}


@endpoint("POST", "/items", NewItems, gives=Added)
def add_items(call: Call, asked: NewItems) -> Json:
    """Add or change items. Devices get the change with no training.

    A field that is absent stays as it is, and null empties it. Of two values for one field, the later holds.
    """
    changes: dict[str, Json] = {}
    for item in asked.items:
        changes.setdefault(item.item.strip(), {}).update(item.model_dump(exclude_unset=True))
    rows = sorted(changes.values(), key=sorted)
    return _add(call, "items", [list(alike) for _, alike in groupby(rows, key=sorted)])


@endpoint("GET", "/items", ItemQuery, gives=Items)
def list_items(call: Call, asked: ItemQuery) -> Json:
    """List the items in the catalogue's order, or one of them."""
    return {"items": listing.items(call.connection, asked.item, asked.offset, asked.limit)}


@endpoint("POST", "/closures", Closure, gives=Done)
def close_item(call: Call, asked: Closure) -> Json:
    """Close an item from one time until another, in Unix seconds."""
    if asked.until_s <= asked.from_s:
        abort(HTTPStatus.BAD_REQUEST, "until_s must be after from_s")
    catalogue.close_item(call.connection, _index(call, asked.item), asked.from_s, asked.until_s)
    return {}


@endpoint("DELETE", "/closures", Closure, gives=Done)
def reopen_item(call: Call, asked: Closure) -> Json:
    """Take a closure away."""
    with call.store.write() as connection:
        catalogue.reopen_item(connection, _index(call, asked.item), asked.from_s, asked.until_s)
    return {}


@endpoint("POST", "/trust", NewTrust, gives=Added)
def add_trust(call: Call, asked: NewTrust) -> Json:
    """Say who trusts whom, as an imported file does."""
    return _add(call, "trust", [[edge.model_dump() for edge in asked.trust]])


@endpoint("GET", "/trust", TrustQuery, gives=Trust)
def list_trust(call: Call, asked: TrustQuery) -> Json:
    """List who trusts whom."""
    return {"trust": listing.trust(call.connection, asked.user, asked.offset, asked.limit)}


@endpoint("DELETE", "/trust", Pair, gives=Done)
def end_trust(call: Call, asked: Pair) -> Json:
    """End one person's trust in another."""
    family.act(call.store, asked.user, "end", asked.trusted, call.now_s)
    return {}


def _index(call: Call, item: str) -> int:
    if (index := names.known_items(call.connection, [item]).get(item)) is None:
        abort(HTTPStatus.NOT_FOUND, f"there is no item {item!r}")
    return index


def _add(call: Call, kind: str, tables: Sequence[Sequence[Json]]) -> Json:
    # Imported here, so that `serve` loads no table library until it has to.
    from pocketrec_server.importing.importer import add_rows
    from pocketrec_server.importing.options import AS_IT_COMES
    from pocketrec_server.importing.rows import MAX_CONTEXT_COLUMNS, READERS

    added = updated = kept = 0
    for table in tables:
        headers = dict.fromkeys(name for row in table for name in row)
        if len(headers) > MAX_CONTEXT_COLUMNS:
            abort(HTTPStatus.BAD_REQUEST, f"one request may use {MAX_CONTEXT_COLUMNS} different names")
        columns: dict[str, list[Any]] = {name: [row.get(name) for row in table] for name in headers}
        report = add_rows(call.connection, kind, READERS[kind](columns, AS_IT_COMES), call.now_s)
        added, updated, kept = added + report.added, updated + report.updated, kept + len(report.rows.frame)
    left_out = sum(map(len, tables)) - kept
    return {"added": added, "updated": updated, "already_there": kept - added - updated, "left_out": left_out}
