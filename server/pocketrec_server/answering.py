"""Answers to a table of queries, from the very files that devices run."""

import json
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import TypeVar

import numpy as np
import polars as pl

from pocketrec_server.importing.zones import zones_at
from pocketrec_server.store import releases
from pocketrec_server.store.database import Connection
from pocketrec_server.store.names import user_id
from pocketrec_shared.errors import QueryError
from pocketrec_shared.ranking.query import Moment
from pocketrec_shared.ranking.ranker import Person, Ranker
from pocketrec_shared.release.part import Part

Answer = TypeVar("Answer")
#: This many queries are answered person by person, and then given out in their own order.
_QUERIES_PER_BLOCK = 10_000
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

    def answers(self, queries: pl.DataFrame, ask: Callable[[Person, str, Moment], Answer]) -> Iterator[Answer]:
        """What `ask` says to each row of `rows.read_queries`, given its person, item and moment."""
        person_of = lru_cache(maxsize=1)(self._person)
        for block in queries.with_row_index("number", 1).iter_slices(_QUERIES_PER_BLOCK):
            answers = {}
            for row in block.sort("user", maintain_order=True).iter_rows(named=True):
                at = None if row["lat"] is None else (row["lat"], row["lon"])
                moment = Moment(at, row["time_s"], row["utc_offset_s"] or 0, json.loads(row["context"] or "{}"))
                try:
                    answers[row["number"]] = ask(person_of(row["user"]), row["item"], moment)
                except QueryError as error:
                    raise QueryError(f"query {row['number']}: {error}") from error
            yield from (answers[number] for number in sorted(answers))

    def _person(self, user: str) -> Person:
        profile = releases.shipped_profile(self._connection, self._release, user_id(self._connection, user))
        return self._ranker.person(None if profile is None else Part.from_shipped(profile))
