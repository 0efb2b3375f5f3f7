"""Recommendations, from the very files that devices run."""

from datetime import UTC, datetime, timedelta, tzinfo
from http import HTTPStatus
from typing import Annotated
from zoneinfo import ZoneInfo

from flask import abort
from pydantic import Field

from pocketrec_server.rankers import person_now, ranker_of
from pocketrec_server.store import releases, rollouts
from pocketrec_server.web.api.devices import require_device
from pocketrec_server.web.api.endpoints import Call, Endpoints, Shape
from pocketrec_server.web.api.fields import MAX_PAGE, Context, Id, Limit, Position, Time, Words
from pocketrec_shared.context import full_context
from pocketrec_shared.options import ListOptions, build_query
from pocketrec_shared.ranking.query import Moment
from pocketrec_shared.ranking.results import Recommendation
from pocketrec_shared.sync.events import Json

endpoint = Endpoints("recommendations")


class Question(Shape):
    user: Id | None = None
    device: Annotated[Id | None, Field(description="In place of user: with its person, release and position.")] = None
    at: Position | None = None
    time: Time | None = None
    context: Context = Field(default={})
    k: Limit = 10
    offset: Annotated[int, Field(ge=0, le=100 * MAX_PAGE)] = 0
    search: Words | None = None
    similar: Id | None = None
    tradeoffs: Annotated[list[Words], Field(max_length=3)] | None = None
    radius_km: float | None = None
    categories: Annotated[list[Words], Field(max_length=MAX_PAGE)] = Field(default=[])
    max_price: float | None = None
    open_now: bool = True
    exclude: Annotated[list[Id], Field(max_length=MAX_PAGE)] = Field(default=[])
    repeats: bool | None = None
    tilt: dict[Words, float] = Field(default={})


class Answer(Shape):
    release: int
    results: list[Recommendation]
    notes: list[str]


@endpoint("POST", "/recommendations", Question, gives=Answer, reads_only=True)
def recommend(call: Call, asked: Question) -> Json:
    """Give a list. Asking records nothing.

    The person's events since the last training count, as they do on a device. With no user it is a stranger's list,
    and with no time it is for now.
    """
    if (asked.user and asked.device) or [asked.search, asked.similar, asked.tradeoffs].count(None) < 2:
        abort(HTTPStatus.BAD_REQUEST, "give user or device, not both, and one at most of search, similar and tradeoffs")
    user, at, zone, release = asked.user, asked.at, None, None
    if asked.device:
        device = require_device(call, asked.device)
        user, zone, release = device.user, device.timezone, rollouts.release_for(call.connection, device)
        at = at or (None if device.lat is None or device.lon is None else (device.lat, device.lon))
    release = release or releases.require_release(call.connection)
    ranker = ranker_of(call.connection, release)
    zone = zone or (ranker.catalogue.zone_near(*at) if at else None)
    time_s, offset_s = _when(call.now_s if asked.time is None else asked.time, ZoneInfo(zone) if zone else UTC)
    options = asked.model_dump(include=set(ListOptions.__annotations__))
    query = build_query(Moment(at, time_s, offset_s, full_context(asked.context, None, 0)), asked.k, **options)

    person = person_now(call.connection, release, ranker, user)
    if asked.search is not None:
        listing = person.search(asked.search, query)
    elif asked.similar is not None:
        listing = person.similar(asked.similar, query)
    else:
        listing = person.recommend(query) if asked.tradeoffs is None else person.tradeoffs(query, asked.tradeoffs)
    return {"release": release.id, "results": listing, "notes": listing.notes}


def _when(stated: int | str, zone: tzinfo) -> tuple[int, int]:
    """Local time is that of `zone`, unless the time has an offset of its own other than zero."""
    try:
        when = datetime.fromtimestamp(stated, UTC) if isinstance(stated, int) else datetime.fromisoformat(stated)
        if not when.utcoffset():
            when = when.astimezone(zone) if when.tzinfo else when.replace(tzinfo=zone)
        return int(when.timestamp()), int((when.utcoffset() or timedelta()).total_seconds())
    except OSError, OverflowError, ValueError:
        abort(HTTPStatus.BAD_REQUEST, f"{stated!r} is no time: write it as 2026-05-01T18:30, or in Unix seconds")
