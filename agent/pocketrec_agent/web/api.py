"""Lists and feedback as JSON, for the page and for the operator's own programs."""

from collections.abc import Callable
from dataclasses import asdict

from flask import Blueprint, abort

from pocketrec_agent.recommender import Recommender
from pocketrec_agent.settings import Settings
from pocketrec_agent.store.database import Database
from pocketrec_agent.visitor import Visitor
from pocketrec_agent.web.bodies import FLAG, NULL, NUMBER, POSITION, TEXT, either, list_of, object_of, read_body, whole
from pocketrec_agent.web.overview import Overview
from pocketrec_shared.ranking.query import Feedback
from pocketrec_shared.ranking.results import Listing
from pocketrec_shared.sync.events import Json

MAX_K = 1000
_MOMENT = {"at": POSITION, "time": either(TEXT, NUMBER), "context": object_of(either(TEXT, NULL))}
_LIST = _MOMENT | {
    "k": whole(1, MAX_K),
    "offset": whole(0, 10**9),
    "tilt": object_of(NUMBER),
    "repeats_by_category": object_of(FLAG),
    **dict.fromkeys(("radius_km", "max_price", "link_kbps", "memory_mb"), NUMBER),
    **dict.fromkeys(("categories", "exclude"), list_of(TEXT)),
    **dict.fromkeys(("open_now", "repeats"), FLAG),
}


def api_routes(settings: Settings, recommender: Recommender, database: Database) -> Blueprint:
    api = Blueprint("api", __name__)
    overview, visitor = Overview(settings, database), Visitor(settings, database)

    @api.get("/status")
    def status() -> Json:
        return overview.status()

    @api.post("/recommend")
    def recommend() -> Json:
        return _listing(recommender.recommend(**read_body(_LIST)))

    @api.post("/tradeoffs")
    def tradeoffs() -> Json:
        return _listing(recommender.tradeoffs(**read_body(_LIST | {"criteria": list_of(TEXT)})))

    @api.post("/search")
    def search() -> Json:
        return _listing(recommender.search(**read_body(_LIST | {"text": TEXT}, ["text"])))

    @api.post("/<any(similar, together):relation>")
    def related(relation: str) -> Json:
        ask: Callable[..., Listing] = getattr(recommender, relation)
        return _listing(ask(**read_body(_LIST | {"item": TEXT}, ["item"])))

    @api.post("/why-not")
    def why_not() -> Json:
        return asdict(recommender.why_not(**read_body(_LIST | {"item": TEXT}, ["item"])))

    @api.post("/predict")
    def predict() -> Json:
        return {"prediction": recommender.predict(**read_body(_MOMENT | {"item": TEXT}, ["item"]))}

    @api.post("/feedback")
    def feedback() -> Json:
        body = read_body(_MOMENT | {"item": TEXT, "action": TEXT, "rating": NUMBER}, ["item"])
        return _given(recommender.feedback(**body))

    @api.post("/undo")
    def undo() -> Json:
        return _given(recommender.undo(**read_body({"item": TEXT, "action": TEXT})))

    @api.get("/history")
    def history() -> Json:
        visitor.forget_if_idle()
        return {"feedback": [_given(given) | {"title": title} for given, title in overview.history()]}

    @api.post("/shown")
    def shown() -> Json:
        recommender.shown(read_body({"items": list_of(TEXT)}, ["items"])["items"])
        return {}

    @api.post("/visitor/<any(stay, leave):move>")
    def move_visitor(move: str) -> Json:
        if not visitor.at_kiosk:
            abort(403, "only a kiosk has visitors")
        visitor.stay() if move == "stay" else visitor.leave()
        return {}

    return api


def _listing(listing: Listing) -> Json:
    return {"results": [asdict(result) for result in listing], "notes": listing.notes}


def _given(given: Feedback) -> Json:
    return {"item": given.item, "action": given.action.name.lower(), "rating": given.rating} | {
        "time_s": given.moment.time_s
    }
