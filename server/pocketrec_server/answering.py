"""Answers to a table of queries, from the very files that devices run."""

import json
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl

from pocketrec_server.importing.zones import zones_at
from pocketrec_server.store import releases
from pocketrec_server.store.database import Connection
from pocketrec_shared.errors import QueryError
from pocketrec_shared.ranking.asked import asked_items, asked_moments
from pocketrec_shared.ranking.query import Moment
from pocketrec_shared.ranking.ranker import Person, Ranker
from pocketrec_shared.release.part import Part
from pocketrec_shared.runtime import Array

#: This many queries are answered person by person, and then given out in their own order.
_QUERIES_PER_BLOCK = 10_000
_PROFILES_PER_READ = 500
_ZONE_SAMPLE = 200


class Answerer:
    """The current release. It needs its transaction for as long as it is used, so that the release cannot change."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._release = releases.require_release(connection)
        model, catalogue = releases.shipped_common_parts(connection, self._release)
        self._ranker = Ranker(Part.from_shipped(model), Part.from_shipped(catalogue))

    def common_zone(self) -> str | None:
        """The time zone of the catalogue's places, if they seem to have just one."""
        lat, lon = self._ranker.catalogue.lat, self._ranker.catalogue.lon
        placed = np.flatnonzero(np.isfinite(lat))
        sample = placed[:: max(1, len(placed) // _ZONE_SAMPLE)]
        zones = zones_at(pl.Series(lat[sample], dtype=pl.Float64), pl.Series(lon[sample], dtype=pl.Float64)).unique()
        return zones[0] if len(zones) == 1 else None

    def answers[Answer](self, queries: pl.DataFrame, ask: Callable[[Person, Moment], Answer]) -> Iterator[Answer]:
        """What `ask` says to each row of `rows.read_queries`, given its person and moment."""
        for block in queries.with_row_index("number", 1).iter_slices(_QUERIES_PER_BLOCK):
            rows, answers = block.to_dicts(), {}
            for person, places in self._people(block):
                for row in (rows[place] for place in places):
                    try:
                        answers[row["number"]] = ask(person, moment_of(row))
                    except QueryError as error:
                        raise QueryError(f"query {row['number']}: {error}") from error
            yield from (answers[number] for number in sorted(answers))

    def predictions(self, queries: pl.DataFrame) -> Array:
        """The rating for each row of `rows.read_queries`. A person's rows go through the graph together."""
        items, item_of_row = _distinct(queries, "item")
        moments, moment_of_row = _distinct(queries, "time_s", "utc_offset_s", "context")
        columns = [
            (asked_items(items["item"], self._ranker.catalogue), item_of_row),
            (asked_moments(map(moment_of, moments.iter_rows(named=True))), moment_of_row),
        ]
        ratings = np.empty(len(queries))
        for person, rows in self._people(queries):
            asked = {name: array[of_row[rows]] for arrays, of_row in columns for name, array in arrays.items()}
            ratings[rows] = person.predictions(asked)
        return ratings

    def _people(self, queries: pl.DataFrame) -> Iterator[tuple[Person, list[int]]]:
        """Everyone who asks, with the places of their rows."""
        askers = queries.select("user").with_row_index().group_by("user", maintain_order=True).agg("index")
        for some in askers.iter_slices(_PROFILES_PER_READ):
            profiles = releases.shipped_profiles(self._connection, self._release, some["user"].to_list())
            for user, places in some.iter_rows():
                yield self._ranker.person(Part.from_shipped(profiles[user]) if user in profiles else None), places


def moment_of(row: dict[str, Any]) -> Moment:
    """Of a row of `rows.read_queries`."""
    at = None if row.get("lat") is None else (row["lat"], row["lon"])
    return Moment(at, row["time_s"], row["utc_offset_s"] or 0, json.loads(row["context"] or "{}"))


def _distinct(frame: pl.DataFrame, *columns: str) -> tuple[pl.DataFrame, Array]:
    """The different rows of these columns, and each row's place among them."""
    distinct = frame.select(columns).unique(maintain_order=True)
    places = frame.join(distinct.with_row_index("place"), columns, "left", nulls_equal=True, maintain_order="left")
    return distinct, places["place"].to_numpy()
