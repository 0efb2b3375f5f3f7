"""The signals that depend on the catalogue or on the history alone, and so are computed ahead of any query."""

import numpy as np

from pocketrec_server.learning.blend.columns import Columns
from pocketrec_server.learning.blend.factors import TASTE_FACTORS
from pocketrec_server.learning.blend.popularity import STEP
from pocketrec_server.learning.blend.reach import reach
from pocketrec_server.learning.blend.votes import KINDS
from pocketrec_server.learning.dataset import NO_TIME
from pocketrec_server.learning.export.arrays import (
    load_table,
    padded_to_catalogue,
    read_table,
    summed,
)
from pocketrec_server.learning.export.builder import Builder
from pocketrec_server.learning.export.distance import in_space
from pocketrec_server.learning.export.history import Own
from pocketrec_server.learning.export.hours import DAY_S
from pocketrec_server.learning.export.value import Value
from pocketrec_shared.actions import Action

ITEM_TABLE = (
    *("popularity", "loyalty", "popular_lately", "popular_now"),
    *("pick", "described", "outing", "uniqueness", "cheapness", "elbow_room"),
)
OWN_TABLE = (
    "known",
    "times",
    "occasions",
    "share",
    "last_days",
    "last_weeks",
    "last_months",
    "last_events",
    "liked",
    "disliked",
    "choices",
)
#: A thing with no position is scored as if it were this far away.
PLACELESS_KM = 10.0
_SOURCES = 256
_RECENT = 8
_HAUNTS = 32
_SOLVER_STEPS = 7


def load(g: Builder) -> dict[str, Value]:
    price = g["kind_price"].pick(g["item_kind"])
    from_catalogue = {
        "pick": g["item_pick"].real(),
        "described": g["topic_length"].real().log1p() / 2,
        "outing": g["item_outing"].real(),
        "uniqueness": -g["item_namesakes"].real().log1p(),
        # An unknown price counts as the usual one.
        "cheapness": price.is_nan().where(0, (2 * g["usual_price"] / (price + g["usual_price"])).log()),
        "elbow_room": g["item_elbow_room"].real() / 10,
    }
    popularity = Columns.from_table(ITEM_TABLE[:4], padded_to_catalogue(g, g["popularity_level"].real() * STEP, 2))
    table = Columns.joined(g, [popularity, Columns.of(g, from_catalogue, ITEM_TABLE[4:])])
    return {
        **load_table(g, "successor"),
        "item_table": table.table,
        "item_scale": padded_to_catalogue(g, g["factor_scale"]),
        "item_farthest": g["item_lat"].is_nan().where(PLACELESS_KM**2, np.inf),
    }


def factor_rows(g: Builder, items: Value) -> Value:
    """[items, factors]. An item that is newer than the model has a scale of 0."""
    return g["factor_level"][items.at_most(g["factor_level"].size() - 1)].real() * g["item_scale"][items].new_axis()


def fold_in(g: Builder, own: Own) -> dict[str, Value]:
    viewed = own.did(Action.VIEW)
    opinion = own.latest_of(~(viewed | own.did(Action.VISIT)), own.weight)
    against = (-opinion).relu().at_most(2) / 2
    # What was disliked last is no habit, however often it was chosen before.
    weight = own.weight.relu() * (opinion >= 0).real()[own.slot]
    occasion, time_s = weight * own.events("occasions"), own.events("time_s", NO_TIME)
    timed, newest_s = (time_s > NO_TIME).real(), time_s.reduce("Max", keep=True)
    age_days = (newest_s - time_s).real() / DAY_S
    times, occasions = own.total(weight * own.events("count")), own.total(occasion)
    decayed = [own.total(occasion * timed * (age_days / -days).exp()) for days in (2, 14, 90)]
    recent = (own.latest.real() * -0.25).exp() * timed[own.latest]
    total = occasions.sum()
    table = {
        "known": occasions.at_most(1),
        "times": times.log1p() / g["usual_liking"].at_least(1),
        "occasions": occasions.log1p(),
        "share": (occasions * (50 / (total + 5))).log1p(),
        **{name: (2 * sums).log1p() for name, sums in zip(OWN_TABLE[4:7], decayed, strict=True)},
        "last_events": recent * occasions.at_most(1),
        "liked": (opinion - 1).relu(),
        "disliked": -against,
        "choices": own.total(((weight > 0) & ~viewed).real() * own.events("count")),
    }
    # Forty visits and one "never again" still say what kind of place a person likes.
    affinity = own.total(own.weight * own.events("count")).relu().log1p() / g["usual_liking"]
    against = against * affinity.equals(0).real()
    votes = g["vote_level"].real().transposed() / 32

    # The items that speak most for this person, or most against, are the sources of all further signals.
    _, sources = (affinity + 4 * (recent + against)).top(_SOURCES)
    items, liking, disliking, lately = own.item[sources], affinity.sqrt()[sources], against[sources], recent[sources]
    against_some = disliking > 0
    spread = _from_item_pairs(g, items, liking, disliking, lately) | {"liking": (own.item, affinity)}
    haunting, haunts = (occasions.sqrt() + 2 * decayed[1].sqrt()).top(_HAUNTS)
    haunt, offset_s = own.item[haunts], own.events("offset_s").whole()
    known = table["known"].sum()
    # onnxruntime plans its memory anew for each XOR of the inputs' sizes. So a list reads an even number of arrays with
    # a place for each event, own item or cell, and the plan outlasts feedback.
    return {
        "person_vector": _vector(g, items, affinity[sources], disliking),
        "liked_topics": _topics(g, items, liking * (1 + 2 * lately)),
        "disliked_topics": _topics(g, items[against_some], disliking[against_some]),
        "dislikes_some": disliking.sum() > 0,
        "person_gates": g.stack([total.log1p(), 1 - (known + 1) / (total + 1)]),
        "person_newest_s": newest_s,
        "own_table": Columns.of(g, table, OWN_TABLE).table,
        "own_occasions": occasions,
        "own_last_s": time_s[own.latest],
        "event_slot": own.slot,
        "event_context": g["history_context"].reversed().op("Pad", [0, 0, 1, 0]).transposed(),
        "event_facts": g.concat([occasion.new_axis(0), clock(time_s + offset_s) * timed]),
        "event_point": in_space(own.events("lat", np.nan), own.events("lon", np.nan)),
        "haunt_point": g["item_point"].take(haunt, 1).new_axis(),
        "haunt_weight": (haunting / (haunting.sum() + 1) * (~g["item_lat"][haunt].is_nan()).real()).new_axis(0),
        "vote_table": g.concat([np.zeros((1, len(KINDS))), votes]),
        **reach(g, spread),
    }


def clock(local_s: Value) -> Value:
    """[3, times]: the time of day as a point on a circle, and 1 at the weekend or -1 in the week."""
    angle = (local_s % DAY_S).real() * (2 * np.pi / DAY_S)
    # 1970 began on a Thursday.
    weekend = ((local_s + 3 * DAY_S) % (7 * DAY_S) >= 5 * DAY_S).where(1, -1)
    return local_s.graph.concat([(angle + np.array([[0], [np.pi / 2]])).op("Sin"), weekend.new_axis(0)])


def _vector(g: Builder, items: Value, affinity: Value, disliking: Value) -> Value:
    """One step of ALS for this person, by conjugate gradient. A disliked item aims at -1/2 instead of 1."""
    rows = factor_rows(g, items).span(0, TASTE_FACTORS, axis=1)
    confidence = (affinity + disliking) * g["factor_confidence"]
    system = rows.transposed() @ (rows * confidence.new_axis()) + np.eye(TASTE_FACTORS)
    residual = direction = ((confidence + 1) * ((affinity > 0).real() - disliking / 2)) @ rows
    vector, size = residual * 0, residual @ residual
    for _ in range(_SOLVER_STEPS):
        product = direction @ system
        step = size / (direction @ product + 1e-20)
        vector, residual = vector + step * direction, residual - step * product
        before, size = size, residual @ residual
        direction = residual + size / (before + 1e-20) * direction
    return g.concat([vector, g.full(g["factor_level"].size(1) - TASTE_FACTORS, 0)])


def _from_item_pairs(
    g: Builder, items: Value, liking: Value, disliking: Value, lately: Value
) -> dict[str, tuple[Value, Value]]:
    """The items that each signal reaches from the sources, and how strongly."""

    def spread(pairs: str, sources: Value, strength: Value) -> tuple[Value, Value]:
        others, weights = read_table(g, pairs, sources)
        return others, weights * strength.new_axis()

    _, newest = lately.top(_RECENT)
    liked_lately, disliked = lately * liking.at_most(1), disliking > 0
    return {
        "neighbours": spread("neighbour", items, liking * (10 / (liking @ liking + 1).sqrt())),
        "unlike_neighbours": spread("neighbour", items[disliked], 5 * disliking[disliked]),
        "recent_neighbours": spread("neighbour", items[newest], 5 * liked_lately[newest]),
        "partners": spread("partner", items, liking * (30 / (liking.sum() + 1)) + 5 * liked_lately),
        "follows_recent": spread("successor", items[newest], 20 * liked_lately[newest]),
    }


def _topics(g: Builder, items: Value, strength: Value) -> Value:
    """[terms]: the words of some items, as a vector of at most unit length."""
    terms, weights = read_table(g, "topic", items)
    sums = summed(g, g["term_idf"].size() + 1, terms, weights * strength.new_axis())
    return sums / (sums @ sums + 0.25).sqrt()


def content_signal(cosine: Value) -> Value:
    return cosine * 3
