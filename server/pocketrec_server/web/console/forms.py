"""Reading what a form sent, and answering it."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode, urlsplit

from flask import abort, flash, g, redirect, request, url_for
from werkzeug import Response

from pocketrec_server.store.actions import log_action
from pocketrec_server.web.console.services import services
from pocketrec_shared.errors import PocketRecError

PAGE_ROWS = 50
_MAX_PAGE = 10**6
#: A form shows a stored value below 0.0001 with an exponent.
_DEGREES = r"(-?\d+(?:\.\d+)?(?:e-\d+)?)"


class FormError(PocketRecError):
    """A field that cannot be taken as it stands."""


@dataclass(frozen=True)
class Page:
    rows: Sequence[Any]
    number: int
    has_more: bool


def paged(fetch: Callable[[int, int], Sequence[Any]], size: int = PAGE_ROWS) -> Page:
    """The page that the address asks for. `fetch` takes an offset and a limit."""
    page = min(max(request.args.get("page", 1, int), 1), _MAX_PAGE)
    rows = fetch((page - 1) * size, size + 1)
    return Page(rows[:size], page, len(rows) > size)


def field(name: str) -> str:
    return request.values.get(name, "").strip()


def number(name: str, label: str, low: float, high: float) -> float | None:
    if not field(name):
        return None
    try:
        value = float(field(name))
    except ValueError:
        value = math.nan
    if not low <= value <= high:
        raise FormError(f"{label} must be a number from {low:,} to {high:,}")
    return value


def position(name: str) -> tuple[float, float] | None:
    if not field(name):
        return None
    both = re.fullmatch(rf"{_DEGREES}(?:\s*[,;]\s*|\s+){_DEGREES}", field(name))
    if not both or abs(float(both[1])) > 90 or abs(float(both[2])) > 180:
        raise FormError("a position is a latitude and a longitude in degrees, such as 60.17, 24.94")
    return float(both[1]), float(both[2])


def found[Found](thing: Found | None, noun: str) -> Found:
    return abort(404, f"There is no such {noun}.") if thing is None else thing


def record(what: str) -> None:
    """Adds to the log of admin actions. Name a person by their number, which means nothing once they are erased."""
    with services().store.write() as connection:
        log_action(connection, g.account.name, request.remote_addr or "", what, g.now_s)


def done(what: str, to: str | None = None) -> Response:
    """Logs an action, and says so on the next page: by default the one that the form was on."""
    record(what)
    tell(what, "good")
    return redirect(to or previous_page(), 303)


def tell(message: str, tone: str) -> None:
    # It travels in the cookie, which browsers drop beyond 4 kB.
    flash(sentence(message[:400]), tone)


def sentence(text: object) -> str:
    words = str(text)
    return words[:1].upper() + words[1:].removesuffix(".") + "."


def previous_page() -> str:
    came_from = urlsplit(request.referrer or "")
    is_own = came_from.netloc == request.host and re.match(r"/(?![/\\])", came_from.path)
    return came_from._replace(scheme="", netloc="").geturl() if is_own else url_for("overview.page")


def here(**changes: object) -> str:
    """This page's address with other arguments, from its first page on. None removes one."""
    arguments = {**request.args.to_dict(), "page": None, **changes}
    return f"{request.path}?{urlencode({name: value for name, value in arguments.items() if value not in (None, '')})}"
