"""Releases ready to answer, for a server that is asked again and again."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from pocketrec_server.store import listing, releases
from pocketrec_server.store.database import Connection, Store
from pocketrec_server.store.names import user_id
from pocketrec_server.store.releases import Release, StoredPart
from pocketrec_shared.actions import Action
from pocketrec_shared.errors import PocketRecError
from pocketrec_shared.ranking.query import Feedback, Moment, Query
from pocketrec_shared.ranking.ranker import Person, Ranker
from pocketrec_shared.release.part import Part

log = logging.getLogger(__name__)

_WATCH_S = 0.5
#: The current release, and the one on trial.
_KEPT = 2
_MOST_FOLDED_IN = 2000
_turn = threading.Lock()
_loaded: dict[tuple[StoredPart, StoredPart], Ranker] = {}


def ranker_of(connection: Connection, release: Release) -> Ranker:
    key = _key(release)
    with _turn:
        ranker = _loaded.pop(key, None)
        _loaded[key] = ranker or Ranker(*map(Part.from_shipped, releases.shipped_common_parts(connection, release)))
        if len(_loaded) > _KEPT:
            del _loaded[next(iter(_loaded))]
        return _loaded[key]


@contextmanager
def kept_loaded(store: Store) -> Iterator[None]:
    """Loads each release as it becomes current, so that whoever asks first does not wait for that."""
    stopping = threading.Event()

    def watch() -> None:
        tried: object = None
        while not stopping.wait(_WATCH_S):
            try:
                with store.read() as connection:
                    if (release := releases.current_release(connection)) and tried != _key(release):
                        tried = _key(release)
                        _load_alone(connection, release)
            except PocketRecError as error:  # Whoever asks will hear of it.
                log.debug("the release was not loaded ahead: %s", error)

    watcher = threading.Thread(target=watch, name="rankers", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        stopping.set()
        watcher.join()


def person_now(connection: Connection, release: Release, ranker: Ranker, user: str | None) -> Person:
    """Their profile, and on top of it their events that arrived after the training."""
    if user is None:
        return ranker.person(None)
    profile = releases.shipped_profile(connection, release, user_id(connection, user))
    since = listing.events(connection, user, release.last_event_id, _MOST_FOLDED_IN, latest=True)
    feedback = [
        Feedback(
            event["item"],
            Action.of(event["action"], event["rating"] is not None),
            event["rating"],
            Moment(None, event["time_s"], event["utc_offset_s"] or 0, event["context"]),
        )
        for event in sorted(since, key=lambda event: (event["time_s"] or 0, event["id"]))
    ]
    return ranker.person(None if profile is None else Part.from_shipped(profile), feedback)


def _load_alone(connection: Connection, release: Release) -> None:
    with _turn:
        for key in _loaded.keys() - {_key(release)}:
            del _loaded[key]
    ranker_of(connection, release).person(None).recommend(Query(Moment()))


def _key(release: Release) -> tuple[StoredPart, StoredPart]:
    return release.model, release.catalogue
