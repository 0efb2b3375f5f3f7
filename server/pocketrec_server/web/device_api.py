"""What devices ask over HTTPS. Only the two routes of joining work without a device's certificate."""

import time

from flask import Flask, g, request

from pocketrec_server.fleet.authority import Authority
from pocketrec_server.fleet.enrolment import enrol
from pocketrec_server.rights.people import settle_standing
from pocketrec_server.store import ledger
from pocketrec_server.store.database import Store
from pocketrec_server.store.devices import active_device
from pocketrec_server.web.device_routes import answer_errors_in_json, release_routes
from pocketrec_server.web.own_data import own_data_routes, posted
from pocketrec_server.web.serving import CLIENT
from pocketrec_shared.sync.errors import ProtocolError, RefusedError
from pocketrec_shared.sync.events import Json

MAX_REQUEST_BYTES = 8 * 1024
_OPEN_TO_ALL = ("authority_certificate", "enrolment")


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
        if g.device is None and request.endpoint != "standing":
            raise RefusedError("this device was revoked, or is unknown")

    @app.get("/v1/authority")
    def authority_certificate() -> Json:
        return {"certificate": authority.certificate_pem}

    @app.post("/v1/enrol")
    def enrolment() -> Json:
        try:
            asked = posted()
            secret, certificate_request = bytes.fromhex(asked["secret"]), str(asked["request"])
        except (LookupError, TypeError, ValueError) as error:
            raise ProtocolError("enrolment takes a JSON object with `secret` and `request`") from error
        device = enrol(store, authority, secret, certificate_request, int(time.time()))
        joined: Json = {"device": device.id, "user": device.user, "certificate": device.certificate}
        with store.read() as connection:
            return joined | {"erased": ledger.was_erased(connection, asked.get("previous"))}

    @app.post("/v1/standing")
    def standing() -> Json:
        """The one question that a device may still ask once it is turned away."""
        remembered = posted().get("remembered")
        return {"standing": settle_standing(store, request.environ[CLIENT], remembered, int(time.time()))}

    for routes in (release_routes(store), own_data_routes(store)):
        app.register_blueprint(routes, url_prefix="/v1")
    answer_errors_in_json(app)
    return app
