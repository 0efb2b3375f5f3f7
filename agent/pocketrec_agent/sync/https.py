"""Requests to the server's device port."""

import json
import ssl
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse, HTTPSConnection
from typing import Self

from pocketrec_agent.errors import AgentError
from pocketrec_agent.identity import Identity
from pocketrec_agent.settings import Settings
from pocketrec_shared.sync.errors import LinkError, ProtocolError, RefusedError
from pocketrec_shared.sync.events import Json
from pocketrec_shared.sync.tls import client_context

MAX_ANSWER_BYTES = 1024 * 1024
_CHUNK_BYTES = 64 * 1024


@dataclass(frozen=True)
class Https:
    host: str
    port: int
    tls: ssl.SSLContext
    timeout_s: float

    @classmethod
    def of(cls, settings: Settings, identity: Identity) -> Self:
        """With that device's certificate."""
        credentials = identity.credentials(settings.data_dir)
        try:
            tls = client_context(identity.authority_pem, credentials)
        except (FileNotFoundError, ssl.SSLError) as error:
            raise AgentError(f"{credentials} is missing or damaged: join again, with --replace") from error
        return cls(identity.host, identity.device_port, tls, settings.sync.timeout_s)

    def json(self, path: str, post: Json | None = None) -> Json:
        body = None if post is None else json.dumps(post).encode()
        with self._request(path, {"Content-Type": "application/json"}, body) as response:
            return _parse(response)

    def chunks(self, path: str, start: int) -> Iterator[bytes]:
        """A file from the byte `start` on. It ends early, with no error, where the link is cut."""
        with self._request(path, {"Range": f"bytes={start}-"}, None) as response:
            if response.status != HTTPStatus.PARTIAL_CONTENT:
                raise ProtocolError("the server does not resume downloads")
            while chunk := response.read1(_CHUNK_BYTES):
                yield chunk

    @contextmanager
    def _request(self, path: str, headers: Mapping[str, str], body: bytes | None) -> Iterator[HTTPResponse]:
        address = f"{self.host}:{self.port}"
        try:
            with closing(HTTPSConnection(self.host, self.port, timeout=self.timeout_s, context=self.tls)) as connection:
                connection.request("GET" if body is None else "POST", path, body, dict(headers))
                response = connection.getresponse()
                if response.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
                    raise LinkError(f"the server at {address} failed ({response.status} {response.reason})")
                if response.status >= HTTPStatus.MULTIPLE_CHOICES:
                    raise RefusedError(str(_parse(response).get("error", response.reason)))
                yield response
        except (HTTPException, OSError, UnicodeError) as error:
            raise LinkError(f"cannot reach the server at {address}: {error}") from error


def _parse(response: HTTPResponse) -> Json:
    try:
        return dict(json.loads(response.read(MAX_ANSWER_BYTES)))
    except (RecursionError, TypeError, ValueError) as error:
        raise ProtocolError(
            f"what answered ({response.status}) is not the device port of a PocketRec server"
        ) from error
