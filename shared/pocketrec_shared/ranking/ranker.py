"""Runs a release. The graphs do the ranking; this only feeds them."""

import functools
from collections.abc import Mapping, Sequence

import numpy as np

from pocketrec_shared.context import BUILT_IN, CLOCK_VALUES, context_token, full_context, normal
from pocketrec_shared.errors import QueryError, ReleaseError
from pocketrec_shared.ranking import wording
from pocketrec_shared.ranking.asked import asked_items, asked_moments, runs
from pocketrec_shared.ranking.history import History
from pocketrec_shared.ranking.inputs import limit_inputs, moment_inputs, page_inputs
from pocketrec_shared.ranking.query import AXES, SKYLINE, USUAL_LIMITS, Feedback, Moment, Query
from pocketrec_shared.ranking.results import Listing, WhyNot
from pocketrec_shared.release.catalogue import Catalogue
from pocketrec_shared.release.part import Part
from pocketrec_shared.runtime import Array, Graph


class Ranker:
    """A model with a catalogue. It never changes, so threads may share it. Graphs load when first used."""

    def __init__(
        self, model: Part, catalogue: Part, loaded: Part | None = None, *, varied_shapes: bool = False
    ) -> None:
        """`loaded` is what `load` gave for the same model and catalogue, and saves running it.

        `varied_shapes` is quicker where nearly every list is for another person.
        """
        if (model.kind, catalogue.kind) != ("model", "catalogue"):
            raise ReleaseError(f"expected a model and a catalogue, and got a {model.kind} and a {catalogue.kind}")
        try:
            self.meta = model.meta
            self.catalogue = Catalogue(catalogue)
            self.known_context = frozenset(model.meta["context_tokens"])
            fits = len(self.catalogue) >= model.meta["items"] and (
                self.catalogue.fingerprint(model.meta["probes"]) == model.meta["fingerprint"]
            )
        except (LookupError, TypeError, ValueError) as error:
            raise ReleaseError(f"the release is incomplete ({error!r})") from error
        if not fits:
            raise ReleaseError("this catalogue does not hold the items that the model was trained on")
        self._shipped = {**model.arrays, **catalogue.arrays}
        self._loaded, self._varied_shapes = loaded, varied_shapes
        self._graphs: dict[str, Graph] = {}
        self._unused: dict[str, Graph] = {}

    def load(self) -> Part:
        """The release laid out for the other graphs. This graph runs once, so it is not kept."""
        return Part("loaded", {}, self._new_graph("load")(self._shipped))

    @functools.cached_property
    def arrays(self) -> dict[str, Array]:
        """What is the same for everyone. It has a stranger's profile and the usual limits, which others replace."""
        usual = limit_inputs(USUAL_LIMITS, self.catalogue, self.meta) | {"interest_term": np.empty(0, np.int64)}
        return {**self._shipped, **(self._loaded or self.load()).arrays, **usual}

    def has_graph(self, name: str) -> bool:
        return f"{name}.onnx" in self._shipped

    def graph(self, name: str) -> Graph:
        if (graph := self._graphs.get(name)) is None:
            graph = self._graphs[name] = self._unused.get(name) or self._new_graph(name)
        return graph

    def drop_unused(self) -> None:
        """Lets go of the graphs that have not run since the last call, some 4 MB each, but for a plain list's."""
        used = dict(self._graphs)
        self._graphs = {name: used.pop(name) for name in ("fold_in", "rank") if name in used}
        self._unused = used

    def _new_graph(self, name: str) -> Graph:
        if not self.has_graph(name):
            raise ReleaseError(f"the model has no graph {name!r}")
        return Graph(self._shipped[f"{name}.onnx"].tobytes(), self._varied_shapes)

    def person(
        self, profile: Part | None, feedback: Sequence[Feedback] = (), undone: Sequence[Feedback] = ()
    ) -> "Person":
        """Somebody to rank for. No profile means a stranger.

        `feedback` has the events that the profile does not include yet, oldest first. `undone` has those that it
        includes and that were taken back since. Feedback on an item that the catalogue lacks is passed over.
        """
        if profile is None:
            history, arrays = History.empty(), self.arrays
        elif profile.kind != "profile" or profile.meta.get("model") != self.meta["id"]:
            raise ReleaseError("this profile was not made with this model")
        else:
            history, arrays = History(profile.arrays, profile.meta["context_names"]), {**self.arrays, **profile.arrays}
        history = history.without(undone, self.catalogue)
        return Person(self, arrays, history, known=bool(profile and profile.meta["trusts"])).after(feedback)

    def self_test(self, profile: Part | None) -> None:
        """Loads and runs every graph, and raises `ReleaseError` unless all of them give numbers."""
        person, query = self.person(profile), Query(Moment(at=(0, 0), time_s=0))
        scores = [line.score for line in person.recommend(query) + person.tradeoffs(query) + person.search("a", query)]
        person.recommend(Query(offset=self.meta["head"]))
        for item in map(self.catalogue.id, self.meta["probes"][:1]):
            scores += [line.score for line in person.similar(item, query) + person.together(item, query)]
            person.why_not(item, query)
            if self.has_graph("predict"):
                scores.append(person.predict(item, query.moment))
        if not np.isfinite(scores).all():
            raise ReleaseError("the release gives scores that are not numbers")


class Person:
    """One person's view of a release. Asking it for a list changes nothing."""

    def __init__(self, ranker: Ranker, arrays: Mapping[str, Array], history: History, known: bool) -> None:
        """`known` says whether anything but the history is known of them."""
        self._ranker, self._catalogue, self._history = ranker, ranker.catalogue, history
        self._known = known or len(history) > 0
        weights = ranker.meta["context_weights"]
        weight = np.array([weights.get(name, weights[""]) for name in history.context_names], np.float32)
        self._unfolded = {**arrays, **history.arrays, "context_weight": weight}

    def after(self, feedback: Sequence[Feedback]) -> "Person":
        """The same person with later events."""
        return Person(self._ranker, self._unfolded, self._history.plus(feedback, self._catalogue), self._known)

    @functools.cached_property
    def arrays(self) -> dict[str, Array]:
        return self._unfolded | self._ranker.graph("fold_in")(self._unfolded)

    def inputs(self, query: Query) -> dict[str, Array]:
        """Everything that a list's graph may read."""
        inputs = self.arrays | moment_inputs(query.moment, self._history.context_names)
        inputs |= page_inputs(query, len(self._catalogue))
        if query.limits is not USUAL_LIMITS:
            inputs |= limit_inputs(query.limits, self._catalogue, self._ranker.meta)
        if interest := query.moment.full_context.get("interest"):
            inputs["interest_term"] = self._catalogue.term_indices(interest)
        return inputs

    def recommend(self, query: Query) -> Listing:
        """The best items in score order, with those on the skyline marked."""
        within_head = query.offset + query.k <= self._ranker.meta["head"]
        return self._listing("rank" if within_head else "rank_all", self.inputs(query), query)

    def tradeoffs(self, query: Query, criteria: Sequence[str] = SKYLINE, shortlist_only: bool = False) -> Listing:
        """The exact skyline of all eligible items, thinned to an even spread where it has more than `query.k`."""
        if not 2 <= len(set(criteria)) == len(criteria) <= 3 or not set(criteria) <= set(AXES):
            raise QueryError(f"trade-offs are between two or three different criteria of: {', '.join(AXES)}")
        inputs = self.inputs(query)
        inputs["axes"] = np.array([AXES.index(name) for name in criteria], np.int64)
        inputs["shortlist_only"] = np.array(shortlist_only)
        return self._listing("tradeoffs", inputs, query, criteria)

    def search(self, text: str, query: Query) -> Listing:
        return self._related("search", {"search_term": self._catalogue.term_indices(text)}, query, f"matches {text!r}")

    def similar(self, item: str, query: Query) -> Listing:
        return self._related("similar", self._anchor(item), query, f"is known to be like {item!r}")

    def together(self, item: str, query: Query) -> Listing:
        return self._related("together", self._anchor(item), query, f"is often chosen with {item!r}")

    def why_not(self, item: str, query: Query) -> WhyNot:
        inputs = self.inputs(query) | self._anchor(item)
        found = self._ranker.graph("why_not")(inputs)
        return wording.why_not(found, int(inputs["item"]), query, self._catalogue, self._ranker.meta)

    def predict(self, item: str, moment: Moment) -> float:
        """The rating that the person would give. An unknown item gets what they give on the whole."""
        return float(self.predictions(asked_items([item], self._catalogue) | asked_moments([moment]))[0])

    def predictions(self, asked: dict[str, Array]) -> Array:
        """The same for one or more rows of `asked_items` and `asked_moments`."""
        if not self._ranker.has_graph("predict"):
            raise QueryError("this release predicts no ratings: train on events that have a `rating` column")
        graph = self._ranker.graph("predict")
        return np.concatenate([graph(self._unfolded | rows)["prediction"] for rows in runs(asked)])

    def _anchor(self, item: str) -> dict[str, Array]:
        return {"item": np.array(self._catalogue.require(item), np.int64)}

    def _related(self, graph: str, asked: Mapping[str, Array], query: Query, relation: str) -> Listing:
        inputs = self.inputs(query) | dict(asked)
        inputs |= self._ranker.graph(graph)(inputs)
        return self._listing("rank_related", inputs, query, relation=relation)

    def _listing(
        self, graph: str, inputs: dict[str, Array], query: Query, axes: Sequence[str] = SKYLINE, relation: str = ""
    ) -> Listing:
        names = self._history.context_names
        found = self._ranker.graph(graph).lists(inputs, (query.k, len(names)) if graph == "rank" else object())
        notes = [] if self._known else [wording.STRANGER]
        notes += map(wording.unknown_context, self._unknown_context(query.moment, inputs))
        lines = wording.lines(found, query.moment, axes, names, self._catalogue, self._ranker.meta, bool(notes))
        if graph == "tradeoffs" and lines:
            notes += wording.about_tradeoffs(lines, *found["skyline_size"])
        elif len(lines) < query.k:
            everything = {"relevance": np.ones(len(self._catalogue), np.float32)}
            notes.append(
                wording.shortfall(
                    self._ranker.graph("limits")(everything | inputs), relation, query.offset, self._ranker.meta
                )
            )
        unknown = [name for name in query.limits.categories if normal(name) not in self._catalogue.category_index]
        return Listing(lines, [*notes, *map(wording.unknown_category, unknown)])

    def _unknown_context(self, moment: Moment, inputs: Mapping[str, Array]) -> list[str]:
        """Devices sense the built-in names whether or not a model has data on them, so that alone is no fallback."""
        unknown = []
        for name, value in full_context(moment.context, None, 0).items():
            token = context_token(name, value)
            if name == "interest":
                understood = len(inputs["interest_term"]) > 0
            elif name in CLOCK_VALUES:
                understood = value in CLOCK_VALUES[name]
            else:
                understood = name in BUILT_IN and name not in self._ranker.meta["context_weights"]
            if not (
                understood or token in self._ranker.known_context or token in self._history.arrays["history_context"]
            ):
                unknown.append(f"{name}={value}")
        return unknown
