"""Finding, editing, hiding, picking, approving and closing items."""

from datetime import date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from flask import Blueprint, abort, g, render_template, request, url_for
from flask.typing import ResponseReturnValue

from pocketrec_server.jobs.staleness import catalogue_is_stale
from pocketrec_server.store import catalogue
from pocketrec_server.store.items import Flag, set_flag
from pocketrec_server.timezones import zone_at
from pocketrec_server.web.console.forms import FormError, done, field, found, number, paged, position
from pocketrec_server.web.console.maps import map_view
from pocketrec_server.web.console.services import services
from pocketrec_shared.context import APP_CLASSES
from pocketrec_shared.errors import PocketRecError
from pocketrec_shared.ranking.query import MAX_TIME_S

_FIELDS = (
    *("title", "description", "category", "tags", "price", "opening_hours", "timezone"),
    *("app_class", "min_kbps", "min_memory_mb"),
)
_CHANGES: dict[str, tuple[Flag, bool, str]] = {
    "hide": ("hidden", True, "Hid"),
    "unhide": ("hidden", False, "Brought back"),
    "pick": ("pick", True, "Picked"),
    "unpick": ("pick", False, "Took the pick from"),
    "approve": ("withheld", False, "Approved"),
}
_ITEM = "/<int(max=2147483647):index>"

blueprint = Blueprint("catalogue", __name__, url_prefix="/catalogue")


@blueprint.get("")
def page() -> str:
    with services().store.read() as connection:
        items = paged(lambda *rows: catalogue.find_items(connection, field("q"), field("state"), g.now_s, *rows))
        return render_template("catalogue.html", items=items, on_its_way=catalogue_is_stale(connection, g.now_s))


@blueprint.get("/new")
def new() -> str:
    return _form(None, {})


@blueprint.get(_ITEM)
def item(index: int) -> str:
    stored = _item(index)
    values = {name: f"{value:.12g}" if isinstance(value, float) else value for name, value in stored._asdict().items()}
    return _form(stored, values | {"at": None if stored.lat is None else f"{stored.lat}, {stored.lon}"})


@blueprint.post("/new")
@blueprint.post(_ITEM)
def save(index: int | None = None) -> ResponseReturnValue:
    """As an import of one row, so that the same values pass here as in a file."""
    import opening_hours

    from pocketrec_server.importing.importer import import_table
    from pocketrec_server.importing.options import AS_IT_COMES

    stored = None if index is None else _item(index)
    name, store = stored.name if stored else field("name"), services().store
    try:
        with store.read() as connection:
            if stored is None and catalogue.items_named(connection, [name]):
                raise FormError(f"there is an item with the id {name!r} already")
        if field("opening_hours") and not opening_hours.validate(field("opening_hours")):
            raise FormError("the opening hours cannot be read: write them like Mo-Fr 08:00-18:00; Sa 10:00-14:00")
        lat, lon = position("at") or ("", "")
        row = {"item": name, "lat": lat, "lon": lon} | {column: field(column) for column in _FIELDS}
        if not name:
            raise FormError("an item needs an id")
        import_table(store, "items", {column: [str(value)] for column, value in row.items()}, AS_IT_COMES, g.now_s)
    except PocketRecError as error:
        return _form(stored, request.form, str(error).removeprefix("items, row 1: ")), 400
    with store.read() as connection:
        saved = found(catalogue.item_named(connection, name), "item")
    return done(f"Saved {_called(saved)}", url_for(".item", index=saved.id))


@blueprint.post(f"{_ITEM}/mark")
def mark(index: int) -> ResponseReturnValue:
    stored = _item(index)
    flag, value, verb = _CHANGES.get(field("change")) or abort(400)
    with services().store.write() as connection:
        set_flag(connection, [stored.name], flag, value)
    return done(f"{verb} {_called(stored)}")


@blueprint.post(f"{_ITEM}/close")
def close(index: int) -> ResponseReturnValue:
    """Whole days, both ends included, where the place is."""
    stored = _item(index)
    try:
        first, last = date.fromisoformat(field("first")), date.fromisoformat(field("last") or field("first"))
        zone, days = _zone(stored), (first, last + timedelta(days=1))
        from_s, until_s = (int(datetime.combine(day, time(), zone).timestamp()) for day in days)
    except (OverflowError, ValueError) as error:
        raise FormError("give the dates as year-month-day") from error
    if not 0 < from_s < until_s < MAX_TIME_S or until_s <= g.now_s:
        raise FormError("the last day must be today or later, and not before the first")
    with services().store.write() as connection:
        catalogue.close_item(connection, index, from_s, until_s)
    return done(f"Closed {_called(stored)} from {first} to {last}")


@blueprint.post(f"{_ITEM}/reopen")
def reopen(index: int) -> ResponseReturnValue:
    stored = _item(index)
    from_s, until_s = (int(number(name, "a time", 0, MAX_TIME_S) or 0) for name in ("from_s", "until_s"))
    with services().store.write() as connection:
        catalogue.reopen_item(connection, index, from_s, until_s)
    return done(f"Removed a closure of {_called(stored)}")


def _form(stored: Any, values: Any, problem: str | None = None) -> str:
    with services().store.read() as connection:
        spans = catalogue.closures_of(connection, stored.id, g.now_s) if stored else []
        view = map_view(connection, pick="at")
    zone = _zone(stored) if spans else None
    closures = [(*span, *(datetime.fromtimestamp(s, zone).date() for s in (span[0], span[1] - 1))) for span in spans]
    return render_template(
        "item.html", item=stored, values=values, problem=problem, closures=closures, view=view, classes=APP_CLASSES
    )


def _item(index: int) -> Any:
    with services().store.read() as connection:
        return found(catalogue.item_at(connection, index), "item")


def _zone(stored: Any) -> ZoneInfo:
    return zone_at(None if stored.lat is None else (stored.lat, stored.lon), stored.timezone)


def _called(stored: Any) -> str:
    return f"“{(stored.title or stored.name)[:80]}”"
