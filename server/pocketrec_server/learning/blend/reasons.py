"""Reasons: the groups of signals without which an item would have scored much lower."""

from collections.abc import Callable

import numpy as np

from pocketrec_server.learning.blend.columns import Columns
from pocketrec_server.learning.blend.scoring import Scoring
from pocketrec_server.learning.blend.signals import SIGNALS
from pocketrec_server.learning.crowd import NEIGHBOURS
from pocketrec_server.learning.dataset import MIN_CONTRIBUTORS
from pocketrec_server.learning.export.arrays import read_rows
from pocketrec_server.learning.export.catalogue import TOPIC_TERMS
from pocketrec_server.learning.export.value import Value

#: The reason, the facts that must hold (or, with "not", must not), and the words.
_PHRASINGS = (
    ("habit", ("often", "placed"), "you often come here{when}"),
    ("habit", ("often", "not placed"), "you often choose this{when}"),
    ("habit", ("not often", "liked"), "you liked this"),
    ("habit", ("not often", "not liked", "chosen"), "you have chosen this before"),
    ("habit", ("not often", "not liked", "not chosen"), "you have come across this before"),
    ("area", ("placed",), "in an area that you know"),
    ("near", ("located", "placed"), "{distance} away"),
    ("taste", ("tasted",), "suits your taste"),
    ("context", ("in context",), "popular at moments like this"),
    ("popular", ("crowd",), "popular"),
    ("trending", ("crowd",), "popular lately"),
    ("pick", (), "a featured pick"),
    ("neighbours", ("source",), "goes with your interest in {source_item}"),
    ("neighbours", ("not source",), "goes with your other interests"),
    ("together", (), "often goes with things that you know"),
    ("next", (), "goes with {here_item}, where you are"),
    ("content", ("not met",), "more of what you like: \u201c{shared_term}\u201d"),
    ("interest", (), "what you asked for"),
    ("people", (), "popular with people like you"),
    ("friends", (), "of interest to somebody you trust"),
    ("fit", (), "suits what this device is being used for"),
    ("price", ("cheap",), "cheaper than most"),
)
PHRASES = (*(words for _, _, words in _PHRASINGS), "{distance} away", "within your limits")
_REASONS = list(dict.fromkeys(reason for reason, _, _ in _PHRASINGS))
#: Most items have some of these, so an item is compared with the others in the running. The rest are compared with 0.
_RELATIVE = ("taste", "context", "popular", "trending", "near", "area", "price")
_MOST = 3
_LEAST_EFFECT = 0.1
_LEAST_SHARE = 0.15


def explain(
    scoring: Scoring, signals: Columns, items: Value, rows: Value, score: Callable[[Value], Value]
) -> dict[str, Value]:
    """`score` gives the scores for a matrix of signals. `rows` picks the lines of the page out of `items`."""
    g, shown, items = scoring.g, signals.rows(rows), items[rows]
    removed = np.array([[signal.reason == reason for signal in SIGNALS] for reason in ["none", *_REASONS]], np.float32)
    usual = signals.values.sum(0) / signals.values.size().real().at_least(1)
    trials = shown.values.new_axis(1) * (1 - removed) + usual * (removed * [s.reason in _RELATIVE for s in SIGNALS])
    scores = score(trials.reshape(-1, len(SIGNALS))).reshape(-1, len(removed))
    effects = scores @ np.array(
        [[1] * len(_PHRASINGS), *(-(np.equal([r for r, _, _ in _PHRASINGS], reason) * 1) for reason in _REASONS)]
    )

    slots = g["own_slot"][items]
    choices = g["own_choices"][slots]
    neighbours, likeness = read_rows(g, "neighbour", items, NEIGHBOURS)
    source_pull, source = _strongest(neighbours, likeness * g["dense_liking"].at(neighbours))
    terms, weights = read_rows(g, "topic", items, TOPIC_TERMS)
    _, term = _strongest(terms, weights * g["liked_topics"][terms])
    placed = ~g["item_lat"][items].is_nan()
    facts = {
        "often": choices >= 3,
        "chosen": choices >= 1,
        "met": slots > 0,
        "liked": shown["liked"] > 0,
        "placed": placed,
        "located": shown["located"] > 0,
        "tasted": shown["factors"] > 0,
        "in context": shown["context_factors"] > 0,
        "crowd": shown["popularity"] > np.log(MIN_CONTRIBUTORS + 0.5),
        "source": source_pull > 0,
        "cheap": shown["cheapness"] > 0,
    }
    needs = np.array([[(fact in wanted) - (f"not {fact}" in wanted) for _, wanted, _ in _PHRASINGS] for fact in facts])
    true = (Columns.of(g, facts).values.real() @ needs).equals(np.maximum(needs, 0).sum(axis=0))
    strongest, codes = (effects * true.real()).top(_MOST, axis=1)
    codes = (strongest > (strongest.span(0, 1, axis=1) * _LEAST_SHARE).at_least(_LEAST_EFFECT)).where(codes, -1)
    # Where nothing sets an item apart, say what is true of it.
    plain = (placed & facts["located"]).where(g.constant(len(_PHRASINGS)), len(_PHRASINGS) + 1).new_axis()
    shares, usual_shares = scoring.context_shares(slots)
    return {
        "reasons": g.concat([codes, (codes.span(0, 1, axis=1) < 0).where(plain, -1)], 1),
        "source_item": source,
        "shared_term": term,
        "here_item": scoring.here.op("Expand", items.size()),
        "usual_context": shares > (usual_shares * 1.1).at_least(0.6),
    }


def _strongest(columns: Value, weights: Value) -> tuple[Value, Value]:
    weight, at = weights.top(1, axis=1)
    return weight.reshape(-1), columns.op("GatherElements", at, axis=1).reshape(-1)
