"""The list that a device would give: the same release, run by the same ranker."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from flask import Blueprint, g, render_template, url_for

from pocketrec_server.rankers import person_now, ranker_of
from pocketrec_server.store import catalogue, directory, rollouts
from pocketrec_server.store.database import Connection
from pocketrec_server.store.devices import Device, find_device
from pocketrec_server.store.names import user_id
from pocketrec_server.store.readings import device_marks
from pocketrec_server.store.releases import Release, current_release, kept_releases
from pocketrec_server.timezones import zone_at
from pocketrec_server.web.console.forms import FormError, field, number, position
from pocketrec_server.web.console.maps import Mark, map_view
from pocketrec_server.web.console.services import services
from pocketrec_server.web.console.skyline import AGAINST, skyline_plot
from pocketrec_shared.errors import PocketRecError, ReleaseError
from pocketrec_shared.ranking.query import SCANNED_AT_ONCE, Limits, Moment, Query
from pocketrec_shared.ranking.ranker import Person

_LISTED = 10
_SUGGESTED = 100

blueprint = Blueprint("preview", __name__, url_prefix="/preview")


@dataclass(frozen=True)
class _Asker:
    device: Device | None
    user: str | None
    release: Release


@blueprint.get("")
def page() -> str:
    with services().store.read() as connection:
        shown: dict[str, Any] = {"releases": kept_releases(connection), "against_choices": AGAINST}
        if shown["releases"]:
            try:
                shown |= _answers(connection)
            except PocketRecError as error:
                shown |= {"problem": str(error), "view": map_view(connection, pick="at")}
            shown["names"] = directory.first_names(connection, _SUGGESTED)
            shown["devices"] = device_marks(connection, _SUGGESTED)
        return render_template("preview.html", **shown)


def _answers(connection: Connection) -> dict[str, Any]:
    asker = _asker(connection)
    ranker = ranker_of(connection, asker.release)
    person = person_now(connection, asker.release, ranker, asker.user)
    at = position("at")
    if at is None and asker.device and asker.device.lat is not None and asker.device.lon is not None:
        at = asker.device.lat, asker.device.lon
    local = _local_time(connection, at, asker.device)
    offset_s = int(offset.total_seconds()) if (offset := local.utcoffset()) else 0
    limits = Limits(
        radius_km=number("radius", "the radius", 0, 40_000),
        categories=[field("category")] if field("category") else [],
        open_now=not field("any_hours"),
    )
    query = Query(Moment(at, int(local.timestamp()), offset_s, _context()), limits, k=_LISTED)
    listing = person.recommend(query)
    against = field("against") if field("against") in AGAINST else "near" if at else "people"
    wider, large = replace(query, k=ranker.meta["head"]), len(ranker.catalogue) > SCANNED_AT_ONCE
    plot = skyline_plot(person.recommend(wider), person.tradeoffs(wider, ("match", against), large), against, _LISTED)

    stored = catalogue.items_named(connection, [line.item for line in listing])
    links = {name: url_for("catalogue.item", index=row.id) for name, row in stored.items()}
    marks = [
        Mark(row.lat, row.lon, line.title, "accent" if line.skyline else "idle", number=rank)
        for rank, line in enumerate(listing, 1)
        if (row := stored.get(line.item)) and row.lat is not None
    ]
    view = map_view(connection, marks, pick="at") | {"here": at}
    shown = {"listing": listing, "plot": plot, "against": against, "links": links, "view": view, "large": large}
    return shown | {"asker": asker, "local": local, "why_not": _why_not(connection, person, query)}


def _asker(connection: Connection) -> _Asker:
    device, who = None, field("person") or None
    if field("device"):
        if (device := find_device(connection, field("device"))) is None:
            raise FormError("there is no such device")
        who = device.user
    elif who and user_id(connection, who) is None:
        raise FormError(f"there is nobody with the id {who!r}: leave it empty for a stranger")
    chosen = [release for release in kept_releases(connection) if str(release.id) == field("release")]
    usual = rollouts.release_for(connection, device) if device else current_release(connection)
    if (release := chosen[0] if chosen else usual) is None:
        raise ReleaseError("no release is on offer yet: choose one")
    return _Asker(device, who, release)


def _local_time(connection: Connection, at: tuple[float, float] | None, device: Device | None) -> datetime:
    """In the device's zone, or that of the position, or that of the catalogue's first place."""
    anywhere = next(((lat, lon) for lat, lon, _ in catalogue.landmarks(connection, 1)), None)
    zone = zone_at(at or anywhere, device.timezone if device else None)
    try:
        stated = datetime.fromisoformat(field("time")) if field("time") else datetime.fromtimestamp(g.now_s, zone)
    except ValueError as error:
        raise FormError("give the time as 2027-03-14 18:30") from error
    return stated if stated.tzinfo else stated.replace(tzinfo=zone)


def _context() -> dict[str, str]:
    pairs = [pair.partition("=") for pair in field("context").split(",") if pair.strip()]
    if not all(name.strip() and value.strip() for name, _, value in pairs):
        raise FormError("give the context as names and values, such as weather=rain, activity=walking")
    return {name: value for name, _, value in pairs}


def _why_not(connection: Connection, person: Person, query: Query) -> str | None:
    if not (asked := field("why_not")):
        return None
    item = catalogue.item_named(connection, asked)
    item = item or next(iter(catalogue.find_items(connection, asked, None, g.now_s, 0, 1)), None)
    if item is None:
        return f"The catalogue has nothing like “{asked}”."
    if item.withheld:
        return f"“{item.title or item.name}” waits for your approval, so no device has it."
    return person.why_not(item.name, query).message
