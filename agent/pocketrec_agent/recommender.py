"""The agent's Python interface."""

import os
import threading
import time as clock
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self, Unpack

from pocketrec_agent.errors import StoreError
from pocketrec_agent.identity import is_kiosk
from pocketrec_agent.moments import Context, Position, Time, stated_moment
from pocketrec_agent.releases.installed import Installed
from pocketrec_agent.sensing.current import situation_in
from pocketrec_agent.settings import Settings, load_settings
from pocketrec_agent.store.database import FILE, Database, Revision
from pocketrec_agent.store.history import History, HistoryReader
from pocketrec_shared.files import revision
from pocketrec_shared.options import ListOptions, build_query
from pocketrec_shared.ranking.query import Feedback, Moment, Query
from pocketrec_shared.ranking.ranker import Person, Ranker
from pocketrec_shared.ranking.results import Listing, WhyNot
from pocketrec_shared.release.part import Part

if TYPE_CHECKING:
    from pocketrec_agent.recorder import Recorder

_NO_HISTORY = History()


class QueryOptions(ListOptions, total=False):
    """`at`, `time` and `context` overrule what the device senses."""

    at: Position | None
    time: Time | None
    context: Context | None


class Recommender:
    """Lists from the installed release and the person's own feedback, with no network.

    Keep one for as long as you like, and share it between threads: each call sees the newest release and all feedback,
    whichever process brought them. Asking records nothing. Failures are `PocketRecError`s.
    """

    def __init__(self, data_dir: str | os.PathLike[str] | Settings | None = None) -> None:
        if not isinstance(data_dir, Settings):
            data_dir = load_settings(None if data_dir is None else Path(data_dir), os.environ)
        self._settings = data_dir
        self._installed = Installed(data_dir.data_dir)
        self._turn = threading.RLock()
        self._database: Database | None = None
        self._database_file = str(data_dir.data_dir / FILE)
        self._release_revision: object = None
        self._history_revision: Revision | None = None

    def recommend(self, k: int = 10, **options: Unpack[QueryOptions]) -> Listing:
        """The best `k` items in score order, with the skyline marked."""
        return self._current().recommend(self._query(k, options))

    def tradeoffs(
        self, criteria: Sequence[str] = ("match", "people", "near"), k: int = 10, **options: Unpack[QueryOptions]
    ) -> Listing:
        """The items that nothing beats on all of two or three criteria, thinned to `k`."""
        return self._current().tradeoffs(self._query(k, options), criteria)

    def search(self, text: str, k: int = 10, **options: Unpack[QueryOptions]) -> Listing:
        return self._current().search(text, self._query(k, options))

    def similar(self, item: str, k: int = 10, **options: Unpack[QueryOptions]) -> Listing:
        """More like this item."""
        return self._current().similar(item, self._query(k, options))

    def together(self, item: str, k: int = 10, **options: Unpack[QueryOptions]) -> Listing:
        """What is often chosen together with this item."""
        return self._current().together(item, self._query(k, options))

    def why_not(self, item: str, k: int = 10, **options: Unpack[QueryOptions]) -> WhyNot:
        """Why `recommend`, asked the same, leaves this item out."""
        return self._current().why_not(item, self._query(k, options))

    def predict(
        self, item: str, *, at: Position | None = None, time: Time | None = None, context: Context | None = None
    ) -> float:
        """The rating that the person would give."""
        return self._current().predict(item, self._moment(at, time, context))

    def feedback(
        self,
        item: str,
        action: str | None = None,
        rating: float | None = None,
        *,
        at: Position | None = None,
        time: Time | None = None,
        context: Context | None = None,
    ) -> Feedback:
        """Records view, choose, like, dislike, never or rate. With no action it is a choice, or the rating given."""
        return self._recorder.feedback(item, action, rating, at, time, context)

    def undo(self, item: str | None = None, action: str | None = None) -> Feedback:
        """Takes back the latest feedback given here, or the latest on one item or of one action, and returns it."""
        with self._turn:
            self._history_revision = None
            return self._recorder.undo(item, action)

    def shown(self, items: Iterable[str]) -> None:
        """Counts these items as having been on the screen, for the operator's results. It changes no list."""
        self._recorder.shown(items)

    def share(self, on: bool) -> None:
        """Whether what this person does may count for those who trust them."""
        self._recorder.share(on)

    def drop_unused(self) -> None:
        """Frees the graphs of searches, trade-offs and the like that have not been asked for since the last call."""
        if self._release_revision is not None:
            self._ranker.drop_unused()

    def close(self) -> None:
        if self._database is not None:
            self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _query(self, k: int, options: QueryOptions) -> Query:
        moment = self._moment(options.pop("at", None), options.pop("time", None), options.pop("context", None))
        return build_query(moment, k, **options)  # type: ignore[misc]

    def _moment(self, at: Position | None, time: Time | None, context: Context | None) -> Moment:
        situation = situation_in(self._settings.data_dir, self._settings.sensing)
        return stated_moment(situation, at, time, context, self._ranker.catalogue)

    @cached_property
    def _recorder(self) -> "Recorder":
        from pocketrec_agent.recorder import Recorder  # A list alone can do without what it imports.

        return Recorder(self._settings, self._opened())

    def _opened(self) -> Database:
        with self._turn:
            self._database = self._database or Database(self._settings.data_dir, mostly_promptly=True)
            return self._database

    def _current(self) -> Person:
        with self._turn:
            release_revision = self._installed.revision()
            if release_revision is None or release_revision != self._release_revision:
                parts = self._installed.open()
                self._ranker = Ranker(parts["model"], parts["catalogue"], parts.get("loaded"))
                self._profile: Part | None = parts.get("profile")
                self._folded: History | None = None
                self._release_revision, self._history_revision = release_revision, None
            history = self._history()
            if history is not self._folded:
                later = self._folded and history.since(self._folded)
                if later is None:
                    self._person = self._ranker.person(self._profile, history.fresh, history.undone)
                elif later:
                    self._person = self._person.after(later)
                self._folded = history
            return self._person

    def _history(self) -> History:
        if self._database is None and revision(self._database_file) is None:
            return _NO_HISTORY
        try:
            database = self._database or self._opened()
            if (now := database.revision()) != self._history_revision:
                self._read_history(database, now)
        except StoreError as error:
            import logging

            logging.getLogger(__name__).warning("%s. Lists go without the latest feedback meanwhile", error)
            return _NO_HISTORY
        if self._kiosk and not 0 <= clock.time() - self._stored.recorded_s <= self._settings.kiosk_idle_s:
            return _NO_HISTORY
        return self._stored

    def _read_history(self, database: Database, now: Revision) -> None:
        """This connection only adds feedback, except in `undo` and where a kiosk forgets its visitor."""
        before, self._history_revision = self._history_revision, None
        self._kiosk = is_kiosk(self._settings.data_dir)
        if self._kiosk or before is None or before.of_others != now.of_others:
            self._reader = HistoryReader(database, self._profile.meta.get("included", {}) if self._profile else {})
        self._stored, self._history_revision = self._reader.read(), now
