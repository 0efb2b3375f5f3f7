"""What a person may do about their own data and trust, from an agent or the phone app alike."""

import io
import time

from flask import Blueprint, Response, g, request, send_file

from pocketrec_server.rights import family, people
from pocketrec_server.rights.errors import RightsError
from pocketrec_server.store.database import Store
from pocketrec_shared.sync.errors import ProtocolError, RefusedError
from pocketrec_shared.sync.events import Json


def own_data_routes(store: Store) -> Blueprint:
    """The app that registers it sets `g.device`. The person is that device's, whatever a request says."""
    routes = Blueprint("own_data", __name__)

    @routes.get("/me")
    def summary() -> Json:
        return people.summary(store, _user())

    @routes.get("/me/export")
    def export() -> Response:
        document = io.BytesIO(people.export_person(store, _user()))
        response = send_file(document, "application/json", as_attachment=True, download_name="pocketrec-my-data.json")
        response.cache_control.no_store = True
        return response

    @routes.post("/me/erase")
    def erase() -> Json:
        if _user() != posted().get("user"):
            raise RightsError("to erase your data, confirm with your own id")
        people.erase_person(store, _user(), int(time.time()))
        return {}

    @routes.get("/me/family")
    def circle() -> Json:
        return family.circle(store, _user())

    @routes.post("/me/family")
    def act() -> Json:
        return family.act(store, _user(), posted().get("action"), posted().get("user"), int(time.time()))

    return routes


def posted() -> Json:
    try:
        body = request.get_json()
    except RecursionError:
        body = None
    if not isinstance(body, dict):
        raise ProtocolError("this takes a JSON object")
    return body


def _user() -> str:
    user: str | None = g.device.user
    if user is None:
        raise RefusedError("a kiosk belongs to nobody")
    return user
