"""Reasons: the groups of signals without which an item would have scored much lower."""

import numpy as np

from pocketrec_server.learning.blend.network import Network
from pocketrec_server.learning.blend.scoring import Reading, Scoring
from pocketrec_server.learning.blend.signals import SIGNALS
from pocketrec_server.learning.dataset import MIN_CONTRIBUTORS
from pocketrec_server.learning.export.pairs import read_pairs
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
#: Where nothing sets an item apart, the first of these that is true of it is said.
_PLAIN = (("plain", ("located", "placed"), "{distance} away"), ("plain", (), "within your limits"))
#: The facts that hold where a column is above a value.
_FACTS = {
    "often": ("choices", 2.999),
    "chosen": ("choices", 0.999),
    "met": ("met", 0.0),
    "placed": ("placed", 0.0),
    "liked": ("liked", 0.0),
    "located": ("located", 0.0),
    "tasted": ("factors", 0.0),
    "in context": ("context_factors", 0.0),
    "crowd": ("popularity", np.log(MIN_CONTRIBUTORS + 0.5)),
    "cheap": ("cheapness", 0.0),
}
_REASONS, _WANTED, PHRASES = zip(*_PHRASINGS, *_PLAIN, strict=True)
#: [phrases, facts]: 1 where the fact must hold, and -1 where it must not.
_NEEDS = np.array(
    [[(fact in wanted) - (f"not {fact}" in wanted) for fact in [*_FACTS, "source"]] for wanted in _WANTED]
)
_REASON_OF = {signal.name: signal.reason for signal in SIGNALS}
#: Most items have some of these, so an item is compared with the others in the running. The rest are compared with 0.
_RELATIVE = ("taste", "context", "popular", "trending", "near", "area", "price")
_MOST = 3
_LEAST_EFFECT = 0.1
_LEAST_SHARE = 0.15


def explain(scoring: Scoring, network: Network, reading: Reading, rows: Value, always: bool) -> dict[str, Value]:
    """`rows` picks the lines of the page out of the `reading`. `always` allows a plain reason."""
    g, items, signals = scoring.g, reading.items, reading.signals
    reasons = [_REASON_OF.get(name, "") for name in signals.names]
    relative = np.isin(reasons, _RELATIVE)[:, None]
    usual = signals.values.sum(1, keep=True) * relative / items.size().real().at_least(1)
    losses = network.losses(signals, rows, usual, np.equal.outer(_REASONS, reasons), g["tilt"])
    effects = losses + np.equal(_REASONS, "plain")[:, None] * _LEAST_EFFECT

    pulls = read_pairs(g, "neighbour", items.pick(rows))[1] * reading.liking[rows]
    names, floors = zip(*_FACTS.values(), strict=True)
    columns = pulls.like(np.equal.outer(names, signals.names)).op("Gemm", signals.table[rows], transB=1)
    facts = g.concat([columns, pulls.sum(1).new_axis(0)]) > np.reshape([*floors, 0], (-1, 1))
    true = (facts.real().like(_NEEDS) @ facts.real()).equals(np.maximum(_NEEDS, 0).sum(axis=1, keepdims=True))

    # Along the second axis, an empty page would crash onnxruntime 1.21.
    strongest, codes = (effects * true.real()).exact_top(_MOST)
    least = [[0 if always else _LEAST_EFFECT]] + [[_LEAST_EFFECT]] * (_MOST - 1)
    return {
        "reasons": (strongest > (strongest.span(0, 1) * _LEAST_SHARE).at_least(least)).where(codes, -1).transposed(),
        "source_item": _strongest(reading.neighbours[rows], pulls),
        "shared_term": _strongest(reading.terms[rows], reading.term_pulls[rows]),
        "here_item": scoring.here.op("Expand", rows.size()),
        "usual_context": scoring.recall.usual_context(reading.shares.take(rows, 1)),
    }


def _strongest(columns: Value, weights: Value) -> Value:
    return columns.op("GatherElements", weights.argmax(1, keep=True), axis=1).reshape(-1)
