"""OwnTracks' HTTP mode.

iOS drops a point on any 4xx and keeps it on a 5xx, and Android sends one again until it gets a 2xx. So what is of no
use gets 200, a passing fault 503, and only a wrong password 401.
"""

from collections.abc import Callable
from http import HTTPStatus

from flask import Blueprint, Response, jsonify, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import ClientDisconnected, RequestEntityTooLarge

from pocketrec_server.owntracks.arrival import receive
from pocketrec_server.store.database import Store
from pocketrec_shared.sync.errors import RefusedError


def owntracks_routes(store: Store, clock: Callable[[], float]) -> Blueprint:
    """The app that registers it answers a `StoreError` with 503."""
    routes = Blueprint("owntracks", __name__)

    @routes.post("/owntracks")
    def message() -> Response:
        login = request.authorization
        if login is None or login.type != "basic":
            raise RefusedError("this needs the user name and the password of an OwnTracks device")
        try:
            body = request.get_data()
        except RequestEntityTooLarge:
            body = b""
        receive(store, login.username or "", login.password or "", body, int(clock()))
        return jsonify([])

    @routes.errorhandler(RefusedError)
    def refused(error: RefusedError) -> ResponseReturnValue:
        return {"error": str(error)}, HTTPStatus.UNAUTHORIZED, {"WWW-Authenticate": 'Basic realm="OwnTracks"'}

    @routes.errorhandler(ClientDisconnected)
    def cut_short(_: ClientDisconnected) -> ResponseReturnValue:
        return {"error": "the message was cut short"}, HTTPStatus.SERVICE_UNAVAILABLE

    return routes
