"""Whoever stands at a kiosk. Their feedback steers its lists for as long as they stay."""

import time

from pocketrec_agent.identity import is_kiosk
from pocketrec_agent.settings import Settings
from pocketrec_agent.store.database import Database
from pocketrec_agent.store.journal import Journal
from pocketrec_agent.store.outbox import Outbox


class Visitor:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings = settings
        self._journal = Journal(Outbox(database, settings.sync.max_events))

    @property
    def at_kiosk(self) -> bool:
        return is_kiosk(self._settings.data_dir)

    def forget_if_idle(self) -> None:
        """Does nothing on a person's device."""
        if self.at_kiosk:
            self._journal.forget_if_idle(time.time(), self._settings.kiosk_idle_s)

    def stay(self) -> None:
        """They are looking around without giving feedback. One who has left does not come back."""
        self.forget_if_idle()
        self._journal.renew(time.time())

    def leave(self) -> None:
        self._journal.forget()
