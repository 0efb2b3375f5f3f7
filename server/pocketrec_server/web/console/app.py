"""The console's application: its blueprints, and what holds for every answer."""

import secrets
import time
from collections.abc import Callable
from datetime import timedelta

from flask import Blueprint, Flask, Response, render_template
from werkzeug.exceptions import HTTPException, ServiceUnavailable

from pocketrec_server.store import facts
from pocketrec_server.store.database import Store, StoreError, take_turn
from pocketrec_server.web.console import access, overview, wording
from pocketrec_server.web.console.services import Services, services

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}

health = Blueprint("health", __name__)


@health.get("/healthz")
@access.public
def healthz() -> dict[str, str]:
    with services().store.read() as connection:
        facts.fact(connection, facts.ITEMS_VERSION)
    return {"status": "ok"}


def create_app(store: Store, clock: Callable[[], float] = time.time) -> Flask:
    app = Flask(__package__)
    key = _cookie_key(store)
    app.config.update(
        SECRET_KEY=key,
        # Browsers share cookies between the ports of a host, so each install has a name of its own.
        SESSION_COOKIE_NAME=f"pocketrec-{access.fingerprint(key)[:8]}",
        SESSION_COOKIE_SAMESITE="Lax",
        PERMANENT_SESSION_LIFETIME=timedelta(days=7),
        MAX_CONTENT_LENGTH=64 * 1024,
    )
    app.extensions[__package__] = Services(store, clock)
    app.jinja_env.filters.update(wording.FILTERS)
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    for blueprint in (access.blueprint, health, overview.blueprint):
        app.register_blueprint(blueprint)
    app.after_request(_add_headers)
    app.register_error_handler(HTTPException, _error_page)

    @app.errorhandler(StoreError)
    def database_failed(error: StoreError) -> Response:
        app.logger.error("%s", error)
        return _error_page(ServiceUnavailable("The database does not answer. The server's log says why."))

    return app


def _cookie_key(store: Store) -> str:
    with store.write() as connection:
        take_turn(connection)
        key = facts.fact(connection, facts.COOKIE_KEY) or secrets.token_hex(32)
        facts.set_fact(connection, facts.COOKIE_KEY, key)
    return key


def _add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response


def _error_page(error: HTTPException) -> Response:
    return Response(render_template("error.html", error=error), error.code, error.get_headers())
