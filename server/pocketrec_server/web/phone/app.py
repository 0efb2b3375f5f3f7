"""The phone's application. It shares nothing with the console but the port: no cookie counts here."""

import time
from collections.abc import Callable

from flask import Flask, Response, request

from pocketrec_server.store.database import Store
from pocketrec_server.web.device_routes import answer_errors_in_json
from pocketrec_server.web.owntracks import owntracks_routes
from pocketrec_server.web.phone import api, files
from pocketrec_shared.sync.messages import MAX_INFLATED_BYTES

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; object-src 'none'; base-uri 'none'; "
        "form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}


def create_phone_app(store: Store, clock: Callable[[], float] = time.time) -> Flask:
    """Its routes are relative to `fleet.phones.PREFIX`, where it is mounted."""
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_INFLATED_BYTES
    app.register_blueprint(files.blueprint)
    for routes in (api.joining_routes(store, clock), api.joined_routes(store, clock)):
        app.register_blueprint(routes, url_prefix="/v1")
    app.register_blueprint(owntracks_routes(store, clock))
    app.after_request(_add_headers)
    answer_errors_in_json(app)
    return app


def _add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    if request.blueprint != files.blueprint.name:  # A profile in the browser's cache would outlive an erasure.
        response.headers["Cache-Control"] = "no-store"
    return response
