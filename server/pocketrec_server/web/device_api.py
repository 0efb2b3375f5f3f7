"""What devices ask over HTTPS. Only the two routes of joining work without a device's certificate."""

import io
import time
from http import HTTPStatus

from flask import Flask, Response, abort, g, request, send_file
from werkzeug.exceptions import HTTPException

from pocketrec_server.fleet import offers
from pocketrec_server.fleet.authority import Authority
from pocketrec_server.fleet.enrolment import enrol
from pocketrec_server.store.database import Store, StoreError
from pocketrec_server.store.devices import active_device
from pocketrec_server.store.releases import shipped_part
from pocketrec_server.web.serving import CLIENT
from pocketrec_shared.errors import PocketRecError
from pocketrec_shared.sync.errors import ProtocolError, RefusedError
from pocketrec_shared.sync.events import Json

MAX_REQUEST_BYTES = 8 * 1024
_OPEN_TO_ALL = ("authority_certificate", "enrolment")
_STATUS_OF_ERROR = {RefusedError: HTTPStatus.FORBIDDEN, StoreError: HTTPStatus.SERVICE_UNAVAILABLE}


def create_device_app(store: Store, authority: Authority) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES

    @app.before_request
    def require_device() -> None:
        if request.endpoint in _OPEN_TO_ALL:
            return
        if (client := request.environ.get(CLIENT)) is None:
            raise RefusedError("this needs the certificate of a device")
        with store.read() as connection:
            g.device = active_device(connection, client)
        if g.device is None:
            raise RefusedError("this device was revoked, or is unknown")

    @app.get("/v1/authority")
    def authority_certificate() -> Json:
        return {"certificate": authority.certificate_pem}

    @app.post("/v1/enrol")
    def enrolment() -> Json:
        try:
            asked = request.get_json()
            secret, certificate_request = bytes.fromhex(asked["secret"]), str(asked["request"])
        except (LookupError, RecursionError, TypeError, ValueError) as error:
            raise ProtocolError("enrolment takes a JSON object with `secret` and `request`") from error
        device = enrol(store, authority, secret, certificate_request, int(time.time()))
        return {"device": device.id, "user": device.user, "certificate": device.certificate}

    @app.get("/v1/release")
    def manifest() -> Json:
        with store.read() as connection:
            return offers.manifest(connection, g.device)

    @app.get("/v1/parts/<digest>")
    def part(digest: str) -> Response:
        with store.read() as connection:
            shipped = shipped_part(connection, digest, g.device.user_id)
        if shipped is None:  # Another person's profile gets the same answer as one that does not exist.
            abort(HTTPStatus.NOT_FOUND, "the server has no such part for this device")
        return send_file(io.BytesIO(shipped), "application/octet-stream", etag=digest)

    @app.errorhandler(PocketRecError)
    def named_error(error: PocketRecError) -> tuple[Json, int]:
        return {"error": str(error)}, _STATUS_OF_ERROR.get(type(error), HTTPStatus.BAD_REQUEST)

    @app.errorhandler(HTTPException)
    def http_error(error: HTTPException) -> tuple[Json, int]:
        return {"error": error.description}, error.code or HTTPStatus.INTERNAL_SERVER_ERROR

    return app
