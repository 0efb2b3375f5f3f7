"""The graphs that give each item's `relevance` to a text or to another item, from 0 to 1."""

import numpy as np

from pocketrec_server.learning.export.arrays import item_count, read_rows, read_table, summed
from pocketrec_server.learning.export.builder import Builder
from pocketrec_server.learning.export.pairs import read_pairs
from pocketrec_server.learning.export.value import Value

#: The first reason of each line in these lists.
PHRASES = {"search": "matches your search", "similar": "much alike", "together": "often chosen with it"}


def _related(relation: str, relevance: Value) -> dict[str, Value]:
    return {"relevance": relevance, "relation": relevance.graph.constant([[list(PHRASES).index(relation)]])}


def _cosines(g: Builder, terms: Value, weights: Value) -> Value:
    items, own = read_rows(g, "posting", terms, None)
    unit = weights / (weights * weights).sum().sqrt().at_least(1e-12)
    return summed(g, item_count(g), items, own * unit.new_axis()).at_most(1)


def text_relevance(g: Builder, repeated_terms: Value) -> Value:
    """The TF-IDF cosine of every item with a text."""

    def cosines() -> Value:
        terms, _, _, counts = g.node("Unique", [repeated_terms], [np.int64] * 4)
        return _cosines(g, terms, (counts.real().log() + 1) * g["term_idf"][terms])

    return g.when(repeated_terms.size() > 0, cosines, lambda: g.full(item_count(g), 0))


def search(g: Builder) -> dict[str, Value]:
    return _related("search", text_relevance(g, g["search_term"]))


def _row(g: Builder, name: str) -> Value:
    return summed(g, item_count(g), *read_pairs(g, name, g["item"].reshape(1)))


def similar(g: Builder) -> dict[str, Value]:
    """The mean of two cosines: of the items' words, and of the people who chose them."""
    terms, weights = (side.reshape(-1) for side in read_table(g, "topic", g["item"].reshape(1)))
    relevance = (_cosines(g, terms, weights) + _row(g, "neighbour")) / 2
    return _related("similar", relevance.put(g["item"].reshape(1), g.constant([0.0])))


def together(g: Builder) -> dict[str, Value]:
    """The confidence of the rule that leads from `item` to each other."""
    return _related("together", _row(g, "partner"))
