"""Puts a fitted model's arrays and graphs together as a model part, and makes its profiles."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pocketrec_server.learning.crowd import Crowd
from pocketrec_server.learning.export import lists, related
from pocketrec_server.learning.export.areas import load_areas
from pocketrec_server.learning.export.arrays import load_table
from pocketrec_server.learning.export.builder import Builder
from pocketrec_server.learning.export.distance import in_space
from pocketrec_server.learning.export.extension import Export
from pocketrec_server.learning.export.history import Histories, Own
from pocketrec_server.learning.export.limits import LIMITS, count_barred, load_limits
from pocketrec_server.learning.export.pairs import load_pairs
from pocketrec_server.learning.export.scorer import Scorer
from pocketrec_server.learning.export.value import Value
from pocketrec_shared.errors import TrainingError
from pocketrec_shared.ranking.asked import EXAMPLE
from pocketrec_shared.ranking.history import History
from pocketrec_shared.ranking.query import Query
from pocketrec_shared.ranking.ranker import Ranker
from pocketrec_shared.release.catalogue import Catalogue
from pocketrec_shared.release.part import Part
from pocketrec_shared.runtime import Array, Graph

Formula = Callable[[Builder], Mapping[str, Value]]
_PROBES = 64


@dataclass(frozen=True)
class Repeats:
    """Whether items that a person knows may come again."""

    allowed: bool
    by_category: Mapping[str, bool]


class Release:
    """A model part, and the profiles that go with it. `graphs` are built instead of the usual lists, where given."""

    def __init__(
        self,
        crowd: Crowd,
        catalogue: Part,
        scorer: Scorer,
        repeats: Repeats,
        predictor: Export | None = None,
        graphs: Mapping[str, Formula] | None = None,
    ) -> None:
        self._dataset = crowd.dataset
        self._people = [scorer.person] if predictor is None else [scorer.person, predictor.person]
        self._trusting = set(crowd.trust.user.tolist())
        arrays = {**crowd.arrays, **scorer.arrays, **(predictor.arrays if predictor else {}), **self.personal(None)}
        arrays["shortlist_only"] = np.array(False)  # A host may overrule it for one query.
        _require_numbers(arrays)
        meta = _meta(crowd, Catalogue(catalogue), scorer, repeats)
        arrays |= _staging_graphs(arrays | dict(catalogue.arrays), scorer, crowd.rating_scale)
        examples: dict[str, Array] = Ranker(Part("model", meta, arrays), catalogue).person(None).inputs(Query()) | {
            "item": np.array(0, np.int64),
            "axes": np.zeros(2, np.int64),
            "search_term": np.zeros(0, np.int64),
            "relation": np.zeros((1, 1), np.int64),
            "more_items": np.zeros(0, np.int64),
            "relevance": np.zeros(0, np.float32),
            **EXAMPLE,
        }
        for name, formula in (graphs or _list_graphs(scorer, predictor)).items():
            arrays |= _graph(name, formula, examples)
        identity = hashlib.sha256(Part("model", meta, arrays).plain()).hexdigest()[:16]
        self.model = Part("model", meta | {"id": identity}, arrays)

    @cached_property
    def _histories(self) -> Histories:
        return Histories(self._dataset)

    def personal(self, user: int | None) -> dict[str, Array]:
        """A profile's arrays, but for the history."""
        return {name: array for person in self._people for name, array in person(user).items()}

    def profile(self, user: int) -> Part:
        history, personal = self._histories.of(user), self.personal(user)
        _require_numbers(personal)
        meta = {
            "model": self.model.meta["id"],
            "context_names": history.context_names,
            "trusts": user in self._trusting,
        }
        return Part("profile", meta, {**history.arrays, **personal})


def _meta(crowd: Crowd, catalogue: Catalogue, scorer: Scorer, repeats: Repeats) -> dict[str, Any]:
    shipped = np.flatnonzero([not item.withheld for item in crowd.dataset.items])
    probes = shipped[:: len(shipped) // _PROBES + 1].tolist()
    return {
        "items": len(catalogue),
        "probes": probes,
        "fingerprint": catalogue.fingerprint(probes),
        "repeats": repeats.allowed,
        "repeats_by_category": dict(repeats.by_category),
        "context_tokens": crowd.context_tokens.tolist(),
        "context_weights": dict(scorer.context_weights),
        "head": lists.HEAD,
        "reasons": [*scorer.phrases, *related.PHRASES.values()],
        "labels": list(lists.LABELS),
        "limits": LIMITS,
    }


def _staging_graphs(shipped: Mapping[str, Array], scorer: Scorer, rating_scale: Array) -> dict[str, Array]:
    """The two graphs whose outputs the others read."""

    def load(g: Builder) -> dict[str, Value]:
        points = in_space(g["item_lat"], g["item_lon"])
        tables = load_pairs(g, "neighbour") | load_pairs(g, "partner") | load_table(g, "topic")
        common = {"item_point": points, **load_areas(g, points, scorer.leading(g)), **load_limits(g), **tables}
        return g.define(common) | scorer.load(g)

    def fold_in(g: Builder) -> dict[str, Value]:
        own = Own.of(g, rating_scale)
        return g.define(own.common_state()) | scorer.fold_in(g, own)

    graphs = _graph("load", load, shipped)
    loaded = Graph(graphs["load.onnx"].tobytes())({**shipped, **graphs})
    return graphs | _graph("fold_in", fold_in, {**shipped, **loaded, **History.empty().arrays})


def _list_graphs(scorer: Scorer, predictor: Export | None) -> dict[str, Formula]:
    graphs: dict[str, Formula] = {
        "rank": lambda g: lists.rank(g, scorer),
        "rank_all": lambda g: lists.rank_all(g, scorer),
        "rank_related": lambda g: lists.rank_related(g, scorer),
        "tradeoffs": lambda g: lists.tradeoffs(g, scorer),
        "why_not": lambda g: lists.why_not(g, scorer),
        "limits": count_barred,
        "search": related.search,
        "similar": related.similar,
        "together": related.together,
    }
    if predictor is not None:
        graphs["predict"] = lambda g: {"prediction": predictor.formula(g)}
    return graphs


def _graph(name: str, formula: Formula, examples: Mapping[str, Array]) -> dict[str, Array]:
    """The graph, and its large constants. Those that several graphs have come out under one name, and ship once."""
    g, constants = Builder(examples), dict[str, Array]()
    serialized = g.finish(formula(g), constants)
    return constants | {f"{name}.onnx": np.frombuffer(serialized, np.uint8)}


def _require_numbers(arrays: Mapping[str, Array]) -> None:
    for name, array in arrays.items():
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise TrainingError(f"training gave values that are not numbers in {name}, so nothing was released")
