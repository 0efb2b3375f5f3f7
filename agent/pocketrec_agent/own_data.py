"""The person's data and trust on the server. All of it needs the network."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from pocketrec_agent.errors import AgentError
from pocketrec_agent.identity import Identity
from pocketrec_agent.settings import Settings
from pocketrec_agent.sync.farewell import minding_standing, wipe
from pocketrec_agent.sync.https import Https
from pocketrec_shared.sync.errors import LinkError
from pocketrec_shared.sync.events import Json


class OwnData:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def summary(self) -> Json:
        """How many records of each kind the server holds."""
        with self._server() as server:
            return server.json("/v1/me")

    def export(self) -> bytes:
        """All of them, as one JSON document."""
        with self._server() as server:
            document = b"".join(server.chunks("/v1/me/export", 0))
        try:
            json.loads(document)
        except ValueError as error:
            raise LinkError("the export was cut short: try again") from error
        return document

    def erase(self, user: str) -> None:
        """On the server, and then on this device. `user` is the person's own id, as confirmation."""
        identity = self._identity()
        with self._server() as server:
            server.json("/v1/me/erase", {"user": user})
        wipe(self._settings, identity)

    def family(self) -> Json:
        with self._server() as server:
            return server.json("/v1/me/family")

    def act(self, action: str, other: str) -> Json:
        """`action` is ask, accept, decline, end or remove. Gives what `family` then would."""
        with self._server() as server:
            return server.json("/v1/me/family", {"action": action, "user": other})

    def _identity(self) -> Identity:
        identity = Identity.joined(self._settings)
        if identity is None:
            raise AgentError("this device has not joined a server")
        if identity.kiosk:
            raise AgentError("a kiosk belongs to nobody")
        return identity

    @contextmanager
    def _server(self) -> Iterator[Https]:
        identity = self._identity()
        with minding_standing(self._settings, identity):
            yield Https.of(self._settings, identity)
