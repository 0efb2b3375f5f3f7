"""What only a device's own person may see and change: privacy, family and their data. A kiosk refuses all of it."""

from dataclasses import asdict

from flask import Blueprint, Response, abort

from pocketrec_agent.identity import is_kiosk
from pocketrec_agent.own_data import OwnData
from pocketrec_agent.recommender import Recommender
from pocketrec_agent.sensing.choosing import MAX_PAUSE_MINUTES, ZONE_RADIUS_M, Chooser, what_leaves
from pocketrec_agent.sensing.state import State
from pocketrec_agent.settings import Settings
from pocketrec_agent.web.bodies import FLAG, POSITION, TEXT, one_of, read_body, whole
from pocketrec_shared.privacy import PERSONAL_LEVELS, Level
from pocketrec_shared.sync.events import Json

_LEVELS = {level.name.lower(): level for level in Level}


def personal_routes(settings: Settings, recommender: Recommender) -> Blueprint:
    personal = Blueprint("personal", __name__)
    chooser, own_data = Chooser(settings.data_dir), OwnData(settings)

    @personal.before_request
    def refuse_on_a_kiosk() -> None:
        if is_kiosk(settings.data_dir):
            abort(403, "a kiosk has no settings on its page: its operator uses the command line")

    @personal.get("/privacy")
    def privacy() -> Json:
        choices = State(settings.data_dir).choices()
        sensors = [
            {"name": sensor, "level": chosen.name.lower()}
            | {"levels": {name: what_leaves(sensor, level) for name, level in _LEVELS.items()}}
            for sensor, chosen in (PERSONAL_LEVELS | choices.levels).items()
        ]
        return {"paused": choices.paused, "sensors": sensors, "zones": [asdict(zone) for zone in choices.zones]}

    @personal.post("/privacy/set")
    def set_level() -> Json:
        body = read_body({"sensor": one_of(*PERSONAL_LEVELS), "level": one_of(*_LEVELS)}, ["sensor", "level"])
        chooser.set_level(body["sensor"], _LEVELS[body["level"]])
        return privacy()

    @personal.post("/privacy/pause")
    def pause() -> Json:
        chooser.pause(read_body({"minutes": whole(1, MAX_PAUSE_MINUTES)}).get("minutes"))
        return privacy()

    @personal.post("/privacy/resume")
    def resume() -> Json:
        chooser.resume()
        return privacy()

    @personal.post("/privacy/add-zone")
    def add_zone() -> Json:
        shapes = {"name": TEXT, "at": POSITION, "radius_m": whole(*ZONE_RADIUS_M)}
        body = read_body(shapes, list(shapes))
        chooser.add_zone(body["name"], "{},{}".format(*body["at"]), body["radius_m"])
        return privacy()

    @personal.post("/privacy/remove-zone")
    def remove_zone() -> Json:
        chooser.remove_zone(read_body({"name": TEXT}, ["name"])["name"])
        return privacy()

    @personal.post("/share")
    def share() -> Json:
        recommender.share(read_body({"on": FLAG}, ["on"])["on"])
        return {}

    @personal.get("/me")
    def summary() -> Json:
        return own_data.summary()

    @personal.get("/me/export")
    def export() -> Response:
        return Response(own_data.export(), mimetype="application/json")

    @personal.post("/me/erase")
    def erase() -> Json:
        own_data.erase(read_body({"user": TEXT}, ["user"])["user"])
        return {}

    @personal.get("/me/family")
    def family() -> Json:
        return own_data.family()

    @personal.post("/me/family")
    def change_family() -> Json:
        body = read_body({"action": TEXT, "user": TEXT}, ["action", "user"])
        return own_data.act(body["action"], body["user"])

    return personal
