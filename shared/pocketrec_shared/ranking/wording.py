"""Puts what the graphs found into words. The phrases of reasons, labels and limits come with the model."""

import math
from collections.abc import Mapping, Sequence
from itertools import compress
from operator import itemgetter
from typing import Any

from pocketrec_shared.ranking.query import CRITERIA, Moment, Query
from pocketrec_shared.ranking.results import Recommendation, WhyNot
from pocketrec_shared.release.catalogue import Catalogue, Hours
from pocketrec_shared.runtime import Array

STRANGER = "A fallback list: nothing is known of this person yet, so it rests on what is popular, near and picked."
_OPEN: dict[int, bool] = {Hours.OPEN: True, Hours.CLOSED: False}
_DAYPARTS = {"midday": "at midday", "night": "at night"}
_PLACES = {"home": "from home", "work": "from work", "street": "when out"}
_NAMED_RIVALS = 3
_ALWAYS = itemgetter(
    *("line_item", "line_category", "line_score", "line_criteria", "line_parts", "line_skyline", "line_reasons"),
    *("line_distance_km", "line_price", "line_hours"),
)


def lines(
    columns: Mapping[str, list[Any]],
    moment: Moment,
    axes: Sequence[str],
    context_names: Sequence[str],
    catalogue: Catalogue,
    meta: Mapping[str, Any],
    fallback: bool,
) -> list[Recommendation]:
    blanks, phrases = _Blanks(columns, moment, context_names, catalogue), meta["reasons"]
    labels, relevance = columns.get("line_labels"), columns.get("line_relevance")
    results = []
    for at, (item, category, score, criteria, parts, skyline, reasons, km, price, hours) in enumerate(
        zip(*_ALWAYS(columns), strict=True)
    ):
        blanks.line = at
        results.append(
            Recommendation(
                catalogue.id(item),
                catalogue.title(item),
                catalogue.categories[category] or None,
                score,
                {axis: None if math.isnan(value) else value for axis, value in zip(axes, criteria, strict=True)},
                dict(zip(CRITERIA, parts, strict=True)),
                skyline,
                [phrases[code].format_map(blanks) for code in reasons if code >= 0],
                [meta["labels"][code] for code in labels[at] if code >= 0] if labels else [],
                relevance[at] if relevance else None,
                None if math.isnan(km) else km,
                None if math.isnan(price) else float(f"{price:.7g}"),
                _OPEN.get(hours),
                fallback,
            )
        )
    return results


class _Blanks:
    """Fills the blanks of a reason of one `line`. One that ends in `_item` or `_term` names any output of the graph."""

    def __init__(self, columns: Mapping[str, Any], moment: Moment, names: Sequence[str], catalogue: Catalogue) -> None:
        self._columns, self._context, self._names, self._catalogue = columns, moment.full_context, names, catalogue
        self.line = 0

    def __getitem__(self, blank: str) -> str:
        if blank == "distance":
            return distance(self._columns["line_distance_km"][self.line])
        if blank == "when":
            *usual, same_kind_of_day = self._columns["line_usual_context"][self.line]
            usual_values = {name: self._context[name] for name in compress(self._names, usual)}
            return _when(usual_values, self._context, same_kind_of_day)
        index = self._columns[f"line_{blank}"][self.line]
        return self._catalogue.title(index) if blank.endswith("_item") else self._catalogue.terms[index]


def _when(usual: dict[str, str], context: Mapping[str, str], same_kind_of_day: bool) -> str:
    """Such as " on weekday mornings", from the context values in which the person mostly chooses an item."""
    day, daypart = usual.pop("weekday", "").title(), usual.pop("daypart", "")
    if not day and same_kind_of_day:
        day = "weekend" if context.get("weekday") in ("saturday", "sunday") else "weekday"
    phrases = []
    if day and daypart and daypart != "midday":
        phrases.append(f"on {day} {daypart}s")
    else:
        phrases += [f"on {day}s"] if day else []
        phrases += [_DAYPARTS.get(daypart, f"in the {daypart}")] if daypart else []
    usual.pop("month", None)
    for name, value in list(usual.items())[:1]:
        phrases.append(_PLACES[value] if name == "place" and value in _PLACES else f"when {name} is {value}")
    return "".join(f" {phrase}" for phrase in phrases)


def distance(km: float) -> str:
    if km < 0.995:
        return f"{max(10, round(km * 100) * 10)} m"
    return f"{km:.1f} km" if km < 9.95 else f"{km:,.0f} km"


def unknown_context(pair: str) -> str:
    return f"A fallback list: the context {pair} is new to this release, and was left out."


def unknown_category(name: str) -> str:
    return f"The catalogue has no category {name!r}."


def about_tradeoffs(shown: Sequence[Recommendation], size: int) -> list[str]:
    unknown = [axis for axis in shown[0].criteria if all(line.criteria[axis] is None for line in shown)]
    notes = [
        f"No item has a known {'distance' if axis == 'near' else axis}, so that decides nothing." for axis in unknown
    ]
    return notes + ([f"An even spread of {len(shown)} of the {size:,} trade-offs."] if len(shown) < size else [])


def shortfall(counts: Mapping[str, Array], relation: str, offset: int, meta: Mapping[str, Any]) -> str:
    """Why a list is short. `relation` says what its items have in common, where it is not the whole catalogue."""
    offered, eligible = int(counts["offered"].item()), int(counts["eligible"].item())
    if not offered:
        return f"No item {relation}." if relation else "The catalogue is empty."
    if 0 < eligible <= offset:
        return f"This page is past the end of the list, which is {eligible:,} long."
    pool = f"{offered:,} item{'' if offered == 1 else 's'}" + (" found" if relation else " in the catalogue")
    causes = [
        f"{count:,} {limit}"
        for limit, count in zip(meta["limits"].values(), counts["barred"].tolist(), strict=True)
        if count
    ]
    if not causes:
        return f"That is all: {pool}."
    return f"Of {pool}, the limits leave {eligible or 'none'}: {'; '.join(causes)}."


def why_not(
    found: Mapping[str, Array], index: int, query: Query, catalogue: Catalogue, meta: Mapping[str, Any]
) -> WhyNot:
    item, title = catalogue.id(index), catalogue.title(index)
    failed = [limit for limit, fails in zip(meta["limits"], found["fails"].tolist(), strict=True) if fails]
    if failed:
        return WhyNot(item, f"{title} is {', and '.join(meta['limits'][limit] for limit in failed)}.", failed, None, [])
    rank, rivals = int(found["rank"].item()), found["rivals"].tolist()
    if 0 < rank <= query.offset + query.k:
        return WhyNot(item, f"{title} is on the list, at number {rank}.", [], rank, [])
    named = ", ".join(
        f"{catalogue.title(rival)} (mostly on {CRITERIA[lead]})"
        for rival, lead in zip(rivals[:_NAMED_RIVALS], found["leads"].tolist(), strict=False)
    )
    place = f"at number {rank:,}" if rank else f"below number {meta['head']}"
    message = f"{title} is within the limits, but comes {place}. Ahead of it: {named}."
    return WhyNot(item, message, [], rank or None, [catalogue.id(rival) for rival in rivals])
