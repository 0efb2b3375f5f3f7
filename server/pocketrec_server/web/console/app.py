"""The console's application: its blueprints, and what holds for every answer."""

import re
import secrets
import time
from collections.abc import Callable
from datetime import timedelta

from flask import Blueprint, Flask, Response, redirect, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import BadRequest, HTTPException, RequestEntityTooLarge, ServiceUnavailable

from pocketrec_server.hashing import secret_hash
from pocketrec_server.settings import Settings
from pocketrec_server.store import facts
from pocketrec_server.store.database import Store, StoreError, take_turn
from pocketrec_server.store.devices import ONLINE_WITHIN_S
from pocketrec_server.summaries.keeper import Keeper
from pocketrec_server.web.console import access, forms, wording
from pocketrec_server.web.console.pages import BLUEPRINTS
from pocketrec_server.web.console.services import Services, services
from pocketrec_shared.errors import PocketRecError

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:{tiles}; connect-src 'self'; "
    "frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_TILES = re.compile(r"(https?://)(\{s\}\.)?([\w.-]+(?::\d+)?)/(?=.*\{z\})(?=.*\{x\})(?=.*\{-?y\})\S+")

health = Blueprint("health", __name__)


@health.get("/healthz")
@access.public
def healthz() -> dict[str, str]:
    with services().store.read() as connection:
        facts.fact(connection, facts.ITEMS_VERSION)
    return {"status": "ok"}


def create_app(settings: Settings, store: Store, clock: Callable[[], float] = time.time) -> Flask:
    app = Flask(__package__)
    key = _cookie_key(store)
    app.config.update(
        SECRET_KEY=key,
        # Browsers share cookies between the ports of a host, so each install has a name of its own.
        SESSION_COOKIE_NAME=f"pocketrec-{secret_hash(key)[:8]}",
        SESSION_COOKIE_SAMESITE="Lax",
        PERMANENT_SESSION_LIFETIME=timedelta(days=7),
        MAX_CONTENT_LENGTH=480 * 1024,
    )
    app.extensions[__package__] = Services(settings, store, clock, Keeper(settings))
    app.jinja_env.filters.update(wording.FILTERS)
    tiles = {"url": settings.map_tiles, "credit": settings.map_credit}
    app.jinja_env.globals.update(here=forms.here, tiles=tiles, ONLINE_WITHIN_S=ONLINE_WITHIN_S)
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    for blueprint in (access.blueprint, health, *BLUEPRINTS):
        app.register_blueprint(blueprint)
    headers = {
        "Content-Security-Policy": _POLICY.format(tiles=_tile_source(settings.map_tiles)),
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "same-origin",
        "Cache-Control": "no-store",
    }

    @app.after_request
    def add_headers(response: Response) -> Response:
        for name, value in headers.items():
            response.headers.setdefault(name, value)
        return response

    @app.errorhandler(StoreError)
    def database_failed(error: StoreError) -> Response:
        app.logger.error("%s", error)
        return _error_page(ServiceUnavailable("The database does not answer. The server's log says why."))

    app.register_error_handler(HTTPException, _error_page)
    app.register_error_handler(PocketRecError, _mistake)
    return app


def _tile_source(address: str) -> str:
    """The one other host that a page may load pictures from."""
    if not address:
        return ""
    if not (parts := _TILES.fullmatch(address)):
        raise PocketRecError("the setting map_tiles must be an address like https://tiles.example/{z}/{x}/{y}.png")
    return f" {parts[1]}{'*.' if parts[2] else ''}{parts[3]}"


def _cookie_key(store: Store) -> str:
    with store.write() as connection:
        take_turn(connection)
        key = facts.fact(connection, facts.COOKIE_KEY) or secrets.token_hex(32)
        facts.set_fact(connection, facts.COOKIE_KEY, key)
    return key


def _mistake(error: PocketRecError) -> ResponseReturnValue:
    if request.method != "POST":
        return _error_page(BadRequest(forms.sentence(error)))
    forms.tell(str(error), "bad")
    return redirect(forms.previous_page(), 303)


def _error_page(error: HTTPException) -> Response:
    if isinstance(error, RequestEntityTooLarge):
        limit = f"A file may have up to {access.MAX_UPLOAD_BYTES >> 20} MiB."
        error.description = f"That is too much. {limit} `pocketrec-server import` takes larger ones."
    return Response(render_template("error.html", error=error), error.code, error.get_headers())
