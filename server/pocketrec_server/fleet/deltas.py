"""Small updates from one catalogue to another, made when the first device asks."""

import threading
from functools import lru_cache

from pocketrec_server.store import releases
from pocketrec_server.store.database import Store
from pocketrec_shared.errors import ReleaseError
from pocketrec_shared.release.delta import make_delta
from pocketrec_shared.release.part import Part


class Deltas:
    def __init__(self, store: Store) -> None:
        self._store = store
        # A whole fleet asks for the same one at the same moment.
        self._turn = threading.Lock()
        self._made = lru_cache(releases.KEPT_CATALOGUES)(self._make)

    def between(self, old: str, new: str) -> bytes | None:
        """None unless both digests are of stored catalogues, and the delta is the smaller download."""
        with self._store.read() as connection:
            if not (releases.has_catalogue(connection, old) and releases.has_catalogue(connection, new)):
                return None
        with self._turn:
            return self._made(old, new)

    def _make(self, old: str, new: str) -> bytes | None:
        with self._store.read() as connection:
            before, after = (releases.shipped_part(connection, digest, None) or b"" for digest in (old, new))
        try:
            delta = make_delta(Part.from_shipped(before), Part.from_shipped(after))
        except ReleaseError:
            return None
        return delta if len(delta) < len(after) else None
