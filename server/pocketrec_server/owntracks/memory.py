"""A tracker between two requests.

To hide a home one has to know where it is. So this is encrypted under the phone's password, of which the server keeps
only a hash: neither the database nor a backup gives a place away.
"""

import hmac
import json
import os
from dataclasses import asdict
from typing import Any

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from pocketrec_server.owntracks.messages import Region
from pocketrec_server.owntracks.tracker import Tracker
from pocketrec_shared.places import Place
from pocketrec_shared.position import Fix
from pocketrec_shared.whereabouts import Stay

VERSION = 1
_NONCE_BYTES = 12


def seal(tracker: Tracker, password: str) -> bytes:
    stay, places = tracker.whereabouts.stay, tracker.whereabouts.places.learned
    saved = {
        "version": VERSION,
        "places": places,
        "stay": stay and vars(stay) | {"place": next((n for n, one in enumerate(places) if one is stay.place), None)},
        "last_fix": tracker.whereabouts.last_fix,
        "held": tracker.trail.held,
        "regions": tracker.regions,
        "times_s": tracker.times_s,
        "stored": tracker.stored,
    }
    nonce = os.urandom(_NONCE_BYTES)
    return nonce + _cipher(password).encrypt(nonce, json.dumps(saved, default=asdict).encode(), None)


def unseal(sealed: bytes | None, password: str) -> Tracker:
    if sealed is None:
        return Tracker()
    plain = _cipher(password).decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None)
    saved = json.loads(plain, object_hook=_with_position)
    tracker = Tracker(regions=[Region(**r) for r in saved["regions"]], times_s=saved["times_s"], stored=saved["stored"])
    whereabouts = tracker.whereabouts
    whereabouts.places.learned = places = [Place(**place) for place in saved["places"]]
    if stay := saved["stay"]:
        place = None if stay["place"] is None else places[stay["place"]]
        whereabouts.stay = Stay(**stay | {"centre": stay["centre"] and Fix(**stay["centre"]), "place": place})
    if last := saved["last_fix"]:
        whereabouts.last_fix = Fix(**last[0]), last[1]
    tracker.trail.held = [(Fix(**fix), time_s) for fix, time_s in saved["held"]]
    return tracker


def _with_position(saved: dict[str, Any]) -> dict[str, Any]:
    """JSON has lists where the code has tuples."""
    return saved | {"at": tuple(saved["at"])} if saved.get("at") else saved


def _cipher(password: str) -> AESGCM:
    return AESGCM(hmac.digest(password.encode(), b"pocketrec tracker memory", "sha256"))
