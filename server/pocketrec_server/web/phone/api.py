"""What the app asks. Only joining works without a phone's token."""

import zlib
from collections.abc import Callable
from http import HTTPStatus

from flask import Blueprint, abort, g, request

from pocketrec_server.fleet import phones
from pocketrec_server.messaging.ingest import Ingest
from pocketrec_server.rights.ledger import revoke_device
from pocketrec_server.store.database import Store
from pocketrec_server.store.ledger import standing, was_erased
from pocketrec_server.web.console.attempts import Attempts
from pocketrec_server.web.device_routes import release_routes
from pocketrec_server.web.own_data import own_data_routes, posted
from pocketrec_shared.sync import topics
from pocketrec_shared.sync.events import Json
from pocketrec_shared.sync.messages import PROTOCOL_VERSION
from pocketrec_shared.sync.standing import Standing

_MAX_JOIN_BYTES = 1024
#: Told either of these, the app deletes all that it holds.
_FAREWELLS = {Standing.REVOKED: "This phone's access was revoked.", Standing.ERASED: "Your data was erased."}


def joining_routes(store: Store, clock: Callable[[], float]) -> Blueprint:
    routes, attempts = Blueprint("joining", __name__), Attempts()

    @routes.post("/join")
    def join() -> Json:
        # The address that a proxy names. A client that invents one is still held by the limit on all together.
        address = request.access_route[-1] if request.access_route else ""
        if not attempts.admit(address, clock()):
            abort(HTTPStatus.TOO_MANY_REQUESTS, "Too many codes were tried. Wait a minute.")
        request.max_content_length = _MAX_JOIN_BYTES
        asked = posted()
        device = phones.join(store, str(asked.get("code")), str(asked.get("token")), int(clock()))
        attempts.forgive(address)
        # A phone that missed its person's erasure must not send their feedback again under a new token.
        with store.read() as connection:
            return {"device": device.id, "user": device.user, "erased": was_erased(connection, asked.get("previous"))}

    return routes


def joined_routes(store: Store, clock: Callable[[], float]) -> Blueprint:
    routes, ingest = Blueprint("joined", __name__), Ingest(store, clock)
    routes.register_blueprint(release_routes(store))
    routes.register_blueprint(own_data_routes(store))

    @routes.before_request
    def require_phone() -> None:
        device_id, _, token = ((request.authorization and request.authorization.token) or "").partition(".")
        with store.read() as connection:
            g.device = phones.phone_of(connection, token)
            if g.device is None and (farewell := _FAREWELLS.get(standing(connection, device_id))):
                abort(HTTPStatus.GONE, farewell)
        if g.device is None:
            abort(HTTPStatus.UNAUTHORIZED, "The server does not know this phone. Join again, under Settings.")

    @routes.post(f"/<any({topics.EVENTS}, {topics.STATUS}):channel>")
    def message(channel: str) -> Json:
        """An agent's message, in plain JSON. It is read, checked and stored by the same code."""
        return ingest.answer(g.device.id, channel, bytes([PROTOCOL_VERSION]) + zlib.compress(request.get_data()))

    @routes.post("/leave")
    def leave() -> Json:
        revoke_device(store, g.device.id, int(clock()))
        return {}

    return routes
