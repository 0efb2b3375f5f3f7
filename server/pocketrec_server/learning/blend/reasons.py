"""Reasons: the groups of signals without which an item would have scored much lower."""

from collections.abc import Callable

import numpy as np

from pocketrec_server.learning.blend.columns import Columns
from pocketrec_server.learning.blend.fold_in import OWN_TABLE
from pocketrec_server.learning.blend.reach import liking, own_slots
from pocketrec_server.learning.blend.scoring import Scoring
from pocketrec_server.learning.blend.signals import NAMES, SIGNALS
from pocketrec_server.learning.dataset import MIN_CONTRIBUTORS
from pocketrec_server.learning.export.arrays import read_table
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
    ("context", ("in context",), "often chosen at moments like this"),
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
#: The facts that hold where a signal is above a value.
_FACTS_OF_SIGNALS = {
    "liked": ("liked", 0.0),
    "located": ("located", 0.0),
    "tasted": ("factors", 0.0),
    "in context": ("context_factors", 0.0),
    "crowd": ("popularity", np.log(MIN_CONTRIBUTORS + 0.5)),
    "cheap": ("cheapness", 0.0),
}
PHRASES = (*(words for _, _, words in _PHRASINGS), "{distance} away", "within your limits")
_REASONS = list(dict.fromkeys(reason for reason, _, _ in _PHRASINGS))
#: Most items have some of these, so an item is compared with the others in the running. The rest are compared with 0.
_RELATIVE = ("taste", "context", "popular", "trending", "near", "area", "price")
_MOST = 3
_LEAST_EFFECT = 0.1
_LEAST_SHARE = 0.15


def explain(
    scoring: Scoring, signals: Value, items: Value, rows: Value, score: Callable[[Value], Value]
) -> dict[str, Value]:
    """`score` gives the scores for a matrix of signals. `rows` picks the lines of the page out of `items`."""
    g, shown, all_slots, items = scoring.g, signals[rows], own_slots(scoring.g, items), items[rows]
    removed = np.array([[signal.reason == reason for signal in SIGNALS] for reason in ["none", *_REASONS]], np.float32)
    usual = (g.full(g.concat([[1], signals.size()]), 1) @ signals) / signals.size().real().at_least(1)
    trials = shown.new_axis(1) * (1 - removed) + usual * (removed * [s.reason in _RELATIVE for s in SIGNALS])
    scores = score(trials.reshape(-1, len(SIGNALS))).reshape(-1, len(removed))
    effects = scores @ np.array(
        [[1] * len(_PHRASINGS), *(-(np.equal([r for r, _, _ in _PHRASINGS], reason) * 1) for reason in _REASONS)]
    )

    slots = all_slots[rows]
    choices = g["own_table"][slots].take(OWN_TABLE.index("choices"), 1)
    neighbours, likeness = read_table(g, "neighbour", items)
    source_pull, source = _strongest(neighbours, likeness * liking(g, neighbours))
    terms, weights = read_table(g, "topic", items)
    _, term = _strongest(terms, weights * g["liked_topics"].at(terms))
    placed = ~g["item_lat"][items].is_nan()
    facts = {
        "often": choices >= 3,
        "chosen": choices >= 1,
        "met": slots > 0,
        "placed": placed,
        "source": source_pull > 0,
    }
    names, floors = zip(*_FACTS_OF_SIGNALS.values(), strict=True)
    table = g.concat([Columns.of(g, facts).table, shown.take([*map(NAMES.index, names)], 1) > floors], 1)
    needs = np.array(
        [
            [(fact in wanted) - (f"not {fact}" in wanted) for _, wanted, _ in _PHRASINGS]
            for fact in [*facts, *_FACTS_OF_SIGNALS]
        ]
    )
    true = (table.real() @ needs).equals(np.maximum(needs, 0).sum(axis=0))
    # Along the second axis, an empty page would crash onnxruntime 1.21.
    strongest, codes = (effects * true.real()).transposed().exact_top(_MOST)
    codes = (strongest > (strongest.span(0, 1) * _LEAST_SHARE).at_least(_LEAST_EFFECT)).where(codes, -1).transposed()
    # Where nothing sets an item apart, say what is true of it.
    plain = (placed & (scoring.located > 0)).where(g.constant(len(_PHRASINGS)), len(_PHRASINGS) + 1).new_axis()
    return {
        "reasons": g.concat([codes, (codes.span(0, 1, axis=1) < 0).where(plain, -1)], 1),
        "source_item": source,
        "shared_term": term,
        "here_item": scoring.here.op("Expand", items.size()),
        "usual_context": scoring.recall.usual_context(all_slots, rows),
    }


def _strongest(columns: Value, weights: Value) -> tuple[Value, Value]:
    return weights.reduce("Max", 1), columns.op("GatherElements", weights.argmax(1, keep=True), axis=1).reshape(-1)
