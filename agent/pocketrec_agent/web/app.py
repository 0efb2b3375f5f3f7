"""The Flask app: who may ask, the page's files, and errors as JSON."""

import secrets
import select
import socket
import threading
import time
from typing import Any

from flask import Flask, Response, abort, request, send_from_directory
from werkzeug.exceptions import HTTPException
from werkzeug.serving import ThreadedWSGIServer, WSGIRequestHandler

from pocketrec_agent.memory import give_back_free_heap
from pocketrec_agent.recommender import Recommender
from pocketrec_agent.settings import Settings
from pocketrec_agent.store.database import Database
from pocketrec_agent.web.api import api_routes
from pocketrec_agent.web.entrance import HOST, Entrance
from pocketrec_agent.web.personal import personal_routes
from pocketrec_shared import touch
from pocketrec_shared.errors import PocketRecError
from pocketrec_shared.sync.errors import LinkError

MAX_BODY_BYTES = 256 * 1024
_GIVE_BACK_EVERY_S = 15
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'none'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class _Handler(WSGIRequestHandler):
    timeout = 20

    def log(self, type: str, message: str, *args: Any) -> None:
        """A line for each tap would wear the SD card, and tell when the person looks."""


def serve(settings: Settings, listener: socket.socket) -> None:
    """Returns when nobody has asked for a while. Whoever connects after that waits in the socket's queue."""
    port = listener.getsockname()[1]
    recommender = Recommender(settings)
    server = ThreadedWSGIServer(HOST, port, create_app(settings, port, recommender), _Handler, fd=listener.fileno())
    server.daemon_threads = False  # So that closing waits for answers that are under way.
    threading.Thread(target=_give_back_memory, args=[recommender], name="memory", daemon=True).start()
    while select.select([server], [], [], settings.page_rest_s)[0]:
        server.handle_request()
    server.server_close()


def _give_back_memory(recommender: Recommender) -> None:
    """On a kiosk this process stays, so it must not keep the most that it has ever needed."""
    while True:
        time.sleep(_GIVE_BACK_EVERY_S)
        recommender.drop_unused()
        give_back_free_heap()


def create_app(settings: Settings, port: int, recommender: Recommender) -> Flask:
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = MAX_BODY_BYTES
    app.json.sort_keys = False  # type: ignore[attr-defined]
    database = Database(settings.data_dir)
    app.register_blueprint(api_routes(settings, recommender, database), url_prefix="/api")
    app.register_blueprint(personal_routes(settings, recommender), url_prefix="/api")

    @app.before_request
    def admit() -> None:
        # A web site can point a name of its own at loopback. The browser then sends that name.
        if request.host not in (f"{HOST}:{port}".removesuffix(":80"), f"localhost:{port}".removesuffix(":80")):
            abort(403, f"ask for this page at {HOST}:{port}")
        if request.origin not in (None, f"http://{request.host}"):
            abort(403, "other web sites may not use this page")
        if request.endpoint not in ("index", "static", "touch_file") and not _has_token(settings):
            abort(401, "the token is missing or wrong: `pocketrec-agent page` prints the address with it")

    @app.get("/")
    def index() -> Response:
        return app.send_static_file("index.html")

    @app.get("/touch/<name>.<any(js, css, svg):kind>")
    def touch_file(name: str, kind: str) -> Response:
        return send_from_directory(touch.FOLDER, f"{name}.{kind}")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    answered: set[str | None] = set()

    @app.teardown_request
    def tidy_after_first_answer(_error: BaseException | None) -> None:
        """A route's first answer loads its graphs, which leaves holes in the heap that nothing fills again."""
        if request.endpoint not in answered:
            answered.add(request.endpoint)
            give_back_free_heap()

    @app.errorhandler(PocketRecError)
    def mistake(error: PocketRecError) -> tuple[dict[str, str], int]:
        return {"error": str(error)}, 503 if isinstance(error, LinkError) else 400

    @app.errorhandler(HTTPException)
    def refusal(error: HTTPException) -> tuple[dict[str, str | None], int]:
        return {"error": error.description}, error.code or 500

    return app


def _has_token(settings: Settings) -> bool:
    """In a header, since a browser would send a cookie to every other port of loopback too."""
    entrance, given = Entrance.load(settings.data_dir), request.headers.get("Authorization", "")
    return entrance is not None and secrets.compare_digest(given.encode(), f"Bearer {entrance.token}".encode())
