"""Making an OwnTracks device, and the link that configures the app for it."""

import base64
import json
import secrets
from dataclasses import dataclass
from urllib.parse import quote

from pocketrec_server.fleet.phones import AddressError, app_url
from pocketrec_server.hashing import secret_hash
from pocketrec_server.store import trackers
from pocketrec_server.store.database import Store
from pocketrec_server.store.names import ensure_users

_HTTP_MODE, _SIGNIFICANT_CHANGES = 3, 1


@dataclass(frozen=True)
class Setup:
    """It can be shown only once: the server keeps a hash of the password."""

    #: Also the user name that the app logs in with.
    device: str
    url: str
    password: str

    @property
    def link(self) -> str:
        configuration = {
            "_type": "configuration",
            "mode": _HTTP_MODE,
            "url": self.url,
            "auth": True,
            "usePassword": True,
            "username": self.device,
            "password": self.password,
            "deviceId": "pocketrec",
            "tid": self.device[:2],
            "monitoring": _SIGNIFICANT_CHANGES,
            "extendedData": True,
            # Or the app would encrypt under a key that was set for another server.
            "encryptionKey": "",
        }
        inline = base64.b64encode(json.dumps(configuration, separators=(",", ":")).encode())
        return f"owntracks:///config?inline={quote(inline, safe='')}"


def add_tracker(store: Store, user: str, name: str | None, now_s: int, *, visits: bool = True) -> Setup:
    """A new id makes a new person. With `visits`, stays at places of the catalogue become that person's events."""
    with store.write() as connection:
        if (url := app_url(connection)) is None:
            raise AddressError("OwnTracks needs the public https:// address of this server: set it first")
        setup = Setup(secrets.token_hex(8), f"{url}owntracks", secrets.token_hex(16))
        user_id = ensure_users(connection, [user])[user]
        trackers.add(connection, setup.device, user_id, name, secret_hash(setup.password), visits, now_s)
    return setup
