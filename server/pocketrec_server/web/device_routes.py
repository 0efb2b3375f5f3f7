"""What the agents' and the phones' applications have in common. Each of them sets `g.device` in its own way."""

import io
from http import HTTPStatus

from flask import Blueprint, Flask, Response, abort, g, send_file
from werkzeug.exceptions import HTTPException

from pocketrec_server.fleet import offers
from pocketrec_server.fleet.deltas import Deltas
from pocketrec_server.store.database import Store, StoreError
from pocketrec_server.store.releases import shipped_part
from pocketrec_shared.errors import PocketRecError
from pocketrec_shared.sync.errors import RefusedError
from pocketrec_shared.sync.events import Json

_STATUS_OF_ERROR = {RefusedError: HTTPStatus.FORBIDDEN, StoreError: HTTPStatus.SERVICE_UNAVAILABLE}


def release_routes(store: Store) -> Blueprint:
    routes, deltas = Blueprint("release", __name__), Deltas(store)

    @routes.get("/release")
    def manifest() -> Json:
        with store.read() as connection:
            return offers.manifest(connection, g.device)

    @routes.get("/parts/<digest>")
    def part(digest: str) -> Response:
        with store.read() as connection:
            shipped = shipped_part(connection, digest, g.device.user_id)
        if shipped is None:  # Another person's profile gets the same answer as one that does not exist.
            abort(HTTPStatus.NOT_FOUND, "the server has no such part for this device")
        return send_file(io.BytesIO(shipped), "application/octet-stream", etag=digest)

    @routes.get("/deltas/<old>/<new>")
    def delta(old: str, new: str) -> Response:
        if (content := deltas.between(old, new)) is None:
            abort(HTTPStatus.NOT_FOUND, "the server has no small update between these catalogues")
        return send_file(io.BytesIO(content), "application/octet-stream", etag=f"{old}-{new}")

    return routes


def answer_errors_in_json(app: Flask) -> None:
    @app.errorhandler(PocketRecError)
    def named_error(error: PocketRecError) -> tuple[Json, int]:
        statuses = (status for kind, status in _STATUS_OF_ERROR.items() if isinstance(error, kind))
        return {"error": str(error)}, next(statuses, HTTPStatus.BAD_REQUEST)

    @app.errorhandler(HTTPException)
    def http_error(error: HTTPException) -> tuple[Json, int]:
        return {"error": error.description}, error.code or HTTPStatus.INTERNAL_SERVER_ERROR
