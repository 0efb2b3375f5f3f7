"""What views need from outside the request."""

from collections.abc import Callable
from dataclasses import dataclass, field

from flask import current_app

from pocketrec_server.settings import Settings
from pocketrec_server.store.database import Store
from pocketrec_server.summaries.keeper import Keeper
from pocketrec_server.web.console.attempts import Attempts


@dataclass(frozen=True)
class Services:
    settings: Settings
    store: Store
    clock: Callable[[], float]
    summaries: Keeper
    logins: Attempts = field(default_factory=Attempts)

    def now_s(self) -> int:
        return int(self.clock())


def services() -> Services:
    own: Services = current_app.extensions[__package__]
    return own
