"""What the page shows around its lists: the release, the moment, the link and the person's own feedback."""

from typing import Any

import numpy as np

from pocketrec_agent.identity import Identity, is_kiosk
from pocketrec_agent.moments import stated_moment
from pocketrec_agent.releases.installed import Installed
from pocketrec_agent.sensing.current import situation_in
from pocketrec_agent.settings import Settings
from pocketrec_agent.store.database import Database
from pocketrec_agent.store.history import latest_given
from pocketrec_agent.store.queued import queued_count
from pocketrec_shared.context import full_context
from pocketrec_shared.ranking.query import Feedback
from pocketrec_shared.release.catalogue import Catalogue

HISTORY_LENGTH = 200


class Overview:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings, self._database = settings, database
        self._installed = Installed(settings.data_dir)

    def status(self) -> dict[str, Any]:
        settings, database = self._settings, self._database
        identity, kiosk = Identity.load(settings.data_dir), is_kiosk(settings.data_dir)
        moment = stated_moment(situation_in(settings.data_dir, settings.sensing))
        sync = {
            "connected": database.get("connected", False),
            "queued": queued_count(database),
            "problem": database.get("problem"),
        }
        return {
            "user": identity and identity.user,
            "kiosk": kiosk,
            "idle_s": settings.kiosk_idle_s if kiosk else None,
            "release": self._release(),
            "moment": {"at": moment.at, "context": full_context(moment.context, moment.time_s, moment.utc_offset_s)},
            "sync": identity and sync,
        }

    def history(self) -> list[tuple[Feedback, str]]:
        """What can be undone, newest first, each with its item's title."""
        catalogue = Catalogue(self._installed.open()["catalogue"]) if self._installed.versions() else None

        def title(item: str) -> str:
            return item if catalogue is None or (index := catalogue.index(item)) is None else catalogue.title(index)

        return [(given, title(given.item)) for given in latest_given(self._database, HISTORY_LENGTH)]

    def _release(self) -> dict[str, Any] | None:
        if not (versions := self._installed.versions()):
            return None
        catalogue = self._installed.open()["catalogue"]
        arrays, names = catalogue.arrays, catalogue.meta["categories"]
        offered = np.bincount(arrays["item_kind"], minlength=len(arrays["kind_hidden"])) * ~arrays["kind_hidden"]
        sizes = np.bincount(arrays["kind_category"], offered, len(names)).astype(int).tolist()
        categories = [{"name": name, "items": size} for name, size in zip(names, sizes, strict=True) if name and size]
        return {
            "id": "-".join(digest[:12] for digest in versions.values()),
            "trained_s": self._installed.about().get("trained_s"),
            "items": sum(sizes),
            "categories": sorted(categories, key=lambda category: -category["items"]),
        }
