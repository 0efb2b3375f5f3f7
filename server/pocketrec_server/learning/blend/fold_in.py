"""The signals that depend on the catalogue or on the history alone, and so are computed ahead of any query."""

import numpy as np

from pocketrec_server.learning.blend.columns import Columns
from pocketrec_server.learning.blend.factors import TASTE_FACTORS
from pocketrec_server.learning.blend.popularity import STEP
from pocketrec_server.learning.blend.reach import Spread, reach, spread
from pocketrec_server.learning.blend.recall import memories
from pocketrec_server.learning.blend.votes import KINDS
from pocketrec_server.learning.dataset import NO_TIME
from pocketrec_server.learning.export.areas import farthest
from pocketrec_server.learning.export.arrays import (
    item_count,
    padded_to_catalogue,
    read_table,
    summed,
)
from pocketrec_server.learning.export.builder import Builder
from pocketrec_server.learning.export.history import Own
from pocketrec_server.learning.export.pairs import load_pairs, unpacked
from pocketrec_server.learning.export.value import Value
from pocketrec_shared.actions import Action

ITEM_TABLE = (
    *("popularity", "loyalty", "popular_lately", "popular_now"),
    *("pick", "described", "outing", "uniqueness", "cheapness", "elbow_room", "placed"),
)
#: What `item_table` has after those, and before the item's point.
ITEM_FACTS = ("placeless", "farthest", "scale", "regression_step", "is_new", "ample_kbps", "app_class")
#: The signals are the logarithms of the first.
_OWN_AMOUNTS = ("times", "occasions", "share", "last_days", "last_weeks", "last_months")
_OWN_OTHERS = ("known", "last_events", "liked", "disliked", "choices", "met")
OWN_TABLE = _OWN_AMOUNTS + _OWN_OTHERS
#: What `own_table` has after those.
OWN_FACTS = ("weight", "timed", "age_h")
#: The most that each signal of the person's haunts can be, and its scale in kilometres.
HAUNT_SCALES = {"own_street": (30, 0.4), "own_town": (10, 15.0)}
NO_LINK_NEED = 1e-9
#: The signals of content are this many times a cosine.
_CONTENT_SCALE = 3
_SOURCES = 256
_RECENT = 8
_HAUNTS = 32
_SOLVER_STEPS = 7


def load(g: Builder) -> dict[str, Value]:
    price, placeless = g["kind_price"].pick(g["item_kind"]), g["item_lat"].is_nan()
    scale = padded_to_catalogue(g, g["factor_scale"])
    levels = padded_to_catalogue(g, g["popularity_level"].real() * STEP, 2).transposed()
    signals = {
        "pick": g["item_pick"].real(),
        "described": g["topic_length"].real().log1p() / 2,
        "outing": g["item_outing"].real(),
        "uniqueness": -g["item_namesakes"].real().log1p(),
        # An unknown price counts as the usual one.
        "cheapness": price.is_nan().where(0, (2 * g["usual_price"] / (price + g["usual_price"])).log()),
        "elbow_room": g["item_elbow_room"].real() / 10,
        "placed": (~placeless).real(),
    }
    facts = {
        "placeless": placeless.real(),
        "farthest": farthest(g),
        "scale": scale,
        "regression_step": padded_to_catalogue(g, g["regression_step"].real()),
        "is_new": scale.equals(0).real(),
        "ample_kbps": (4 * (g["kind_min_kbps"] + NO_LINK_NEED)).pick(g["item_kind"]),
        "app_class": g["kind_app_class"].real().pick(g["item_kind"]),
    }
    columns = [levels, Columns.of(g, signals | facts, [*ITEM_TABLE[4:], *ITEM_FACTS]).values, g["item_point"]]
    mode, shift = g["context_mode"].real(), g["context_shift"].real()
    mode = mode.op("Pad", g.concat([[0, 0, 0], shift.size(1) - TASTE_FACTORS]))
    return {
        **load_pairs(g, "successor"),
        "neighbour_regression": unpacked(g, "neighbour", g["regression_levels"]),
        "item_table": g.concat(columns).transposed(),
        "item_scale": scale,
        # Where people play a song a hundred times, a hundred times say less.
        "own_scale": g.constant([[name == "times"] for name in _OWN_AMOUNTS]).where(
            1 / g["usual_liking"].at_least(1), 1
        ),
        "context_table": g.stack([mode, shift], 1),
    }


def factor_levels(g: Builder, items: Value) -> Value:
    """[items, factors], which their scales turn into factors."""
    return g["factor_level"][items.at_most(g.example("factor_level").shape[0] - 1)]


def fold_in(g: Builder, own: Own) -> dict[str, Value]:
    # Only a like or a dislike makes an opinion, and a later choice ends it.
    judged = own.total((own.weight - own.weight.clip(0, 1)).op("Abs")).to(bool).pick(own.slot)
    opinion = own.latest_of(judged & ~own.did(Action.VIEW, Action.VISIT), own.weight)
    disliked = opinion.clip(-2, 0) / 2
    # What was disliked last is no habit, however often it was chosen before.
    weight, count = own.weight.relu() * (opinion >= 0).real().pick(own.slot), own.events("count")
    occasion, time_s = weight * own.events("occasions"), own.events("time_s", NO_TIME)
    timed, newest_s = (time_s > NO_TIME).real(), time_s.reduce("Max", keep=True)
    age_h = (newest_s - time_s).real() / 3600
    occasions, fading = own.total(occasion), 2 * occasion * timed
    decayed = [own.total(fading * (age_h / (-24 * days)).exp()) for days in (2, 14, 90)]
    recent = (own.since.real() * -0.25).exp() * own.latest(timed)
    total = occasions.sum(keep=True)
    amounts = {
        "times": own.total(weight * count),
        "occasions": occasions,
        "share": occasions * (50 / (total + 5)),
        **dict(zip(("last_days", "last_weeks", "last_months"), decayed, strict=True)),
    }
    others = {
        "known": occasions.at_most(1),
        "last_events": recent * occasions.at_most(1),
        "liked": (opinion - 1).relu(),
        "disliked": disliked,
        "choices": own.total((weight.to(bool) & ~own.did(Action.VIEW)).real() * count),
        "met": (own.item >= 0).real(),
        "weight": occasions,
        "timed": own.latest(timed),
        "age_h": own.latest(age_h),
    }
    logarithms = Columns.of(g, amounts, _OWN_AMOUNTS).values.log1p() * g["own_scale"]
    table = g.concat([logarithms, Columns.of(g, others, _OWN_OTHERS + OWN_FACTS).values])
    # Forty visits and one "never again" still say what kind of place a person likes.
    affinity = own.total(own.weight * count).relu().log1p() / g["usual_liking"]
    against = disliked * (affinity.op("Sign") - 1)

    # The items that speak most for this person, or most against, are the sources of all further signals.
    _, sources = (affinity + 4 * (recent + against)).top(_SOURCES)
    items, liking, disliking, lately = (side.pick(sources) for side in (own.item, affinity.sqrt(), against, recent))
    haunting, haunts = (occasions.sqrt() + (2 * decayed[1]).sqrt()).top(_HAUNTS)
    repeat_share = 1 - (others["known"].sum() + 1) / (total + 1)
    # onnxruntime plans its memory anew for each XOR of the inputs' sizes. So a list reads an even number of arrays with
    # a place for each event, own item or cell, and the plan outlasts feedback.
    return {
        "person_vector": _vector(g, items, affinity.pick(sources), disliking),
        "liked_topics": _topics(g, items, liking * (1 + 2 * lately), _CONTENT_SCALE),
        "disliked_topics": g.when(
            disliking.sum().to(bool),
            lambda: _topics(g, items, disliking, -_CONTENT_SCALE),
            lambda: g.full(g["term_idf"].size() + 1, 0),
        ),
        "item_liking": summed(g, item_count(g), own.item, affinity.sqrt()),
        "person_gates": g.concat([total.log1p(), repeat_share]).new_axis(),
        "person_ends_s": g.concat([g["model_end_s"].reshape(1), newest_s]).new_axis(),
        "own_table": table,
        "vote_table": g.concat([np.zeros((len(KINDS), 1)), g["vote_level"].real() / 32], 1),
        **memories(g, own, occasion),
        **_haunts(g, own.item.pick(haunts), haunting),
        **reach(g, _from_item_pairs(g, items, liking, disliking, lately)),
    }


def _haunts(g: Builder, items: Value, strength: Value) -> dict[str, Value]:
    """A haunt's `1 + (distance / km)^2` on each scale is linear in a point's coordinates, their squares and 1.

    Its terms nearly cancel, so they need double precision.
    """
    points = g["item_point"].take(items, 1).transposed().to(np.float64)
    squared = g.concat([points * -2, points * 0 + 1, (points * points).sum(1, keep=True)], 1)
    most, km = np.array(list(HAUNT_SCALES.values())).T
    weight = strength / (strength.sum() + 1) * (~g["item_lat"].pick(items).is_nan()).real()
    return {
        "haunt_form": (squared / km[:, None, None] ** 2 + np.eye(7)[-1]).reshape(-1, 7),
        "haunt_weight": (weight * np.diag(most)[:, :, None]).reshape(len(most), -1),
    }


def _vector(g: Builder, items: Value, affinity: Value, disliking: Value) -> Value:
    """One step of ALS for this person, by conjugate gradient. A disliked item aims at -1/2 instead of 1."""
    rows = factor_levels(g, items).span(0, TASTE_FACTORS, axis=1).real() * g["item_scale"].pick(items).new_axis()
    confidence = (affinity + disliking) * g["factor_confidence"]
    system = (rows.transposed() * confidence).times_plus(rows, np.eye(TASTE_FACTORS))
    residual = direction = ((confidence + 1) * (affinity.op("Sign") - disliking / 2)).new_axis(0) @ rows

    def dot(one: Value, other: Value) -> Value:
        return one.times_plus(other, 1e-20, transposed=True)

    vector, size = g.constant([[0.0] * TASTE_FACTORS]), dot(residual, residual)
    for _ in range(_SOLVER_STEPS):
        product = direction @ system
        step = size / dot(direction, product)
        vector, residual = step.times_plus(direction, vector), step.op("Gemm", product, residual, alpha=-1.0)
        before, size = size, dot(residual, residual)
        direction = (size / before).times_plus(direction, residual)
    return vector.op("Pad", [0, 0, 0, g.example("factor_level").shape[1] - TASTE_FACTORS])


def _from_item_pairs(g: Builder, items: Value, liking: Value, disliking: Value, lately: Value) -> list[Spread]:
    """The items that each signal reaches from the sources, and how strongly."""
    _, newest = lately.top(_RECENT)
    liked_lately, disliked = 5 * lately * liking.at_most(1), disliking.to(bool)
    of_newest = items.pick(newest), liked_lately.pick(newest)
    by_neighbours = {
        "neighbours": (items, liking * (10 / (liking @ liking + 1).sqrt())),
        "recent_neighbours": of_newest,
        "unlike_neighbours": (items[disliked], 5 * disliking[disliked]),
    }
    return [
        spread(g, "neighbour", by_neighbours),
        spread(g, "partner", {"partners": (items, liking * (30 / (liking.sum() + 1)) + liked_lately)}),
        spread(g, "successor", {"follows_recent": (of_newest[0], 4 * of_newest[1])}),
    ]


def _topics(g: Builder, items: Value, strength: Value, length: float) -> Value:
    """[terms]: the words of some items, as a vector of at most `length`."""
    terms, weights = read_table(g, "topic", items)
    sums = summed(g, g["term_idf"].size() + 1, terms, weights * strength.new_axis())
    return sums * (length / (sums @ sums + 0.25).sqrt())
