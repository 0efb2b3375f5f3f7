"""Serving a WSGI application on cheroot, in plain HTTP or with the server's own TLS."""

import socket
import ssl
import threading
from collections.abc import Mapping
from typing import Any
from wsgiref.types import WSGIApplication

from cheroot import wsgi
from cheroot.server import HTTPConnection
from cheroot.ssl.builtin import BuiltinSSLAdapter
from werkzeug.middleware.dispatcher import DispatcherMiddleware

from pocketrec_server.fleet.authority import Authority, peer_name

#: The key of the WSGI environment that holds the name in the client's verified certificate, or None.
CLIENT = "pocketrec.client"
_THREADS = 32
_TIMEOUT_S = 20
_MAX_HEADER_BYTES = 64 * 1024


def mounted(app: WSGIApplication, by_prefix: Mapping[str, WSGIApplication]) -> WSGIApplication:
    """`app` never sees a request under one of the prefixes."""
    return DispatcherMiddleware(app, dict(by_prefix))


class _LateHandshake(BuiltinSSLAdapter):
    """cheroot shakes hands on the thread that accepts, where one silent client holds up all (its issue 748)."""

    def wrap(self, sock: socket.socket) -> tuple[ssl.SSLSocket, dict[str, Any]]:
        return self.context.wrap_socket(sock, server_side=True, do_handshake_on_connect=False), {}


class _TlsConnection(HTTPConnection):
    def communicate(self) -> bool:
        if not self.ssl_env:
            try:
                self.socket.do_handshake()
            except OSError:
                return False
            self.ssl_env = {"wsgi.url_scheme": "https", CLIENT: peer_name(self.socket)}
        return bool(super().communicate())  # type: ignore[no-untyped-call]


class WebServer:
    def __init__(
        self, app: WSGIApplication, host: str, port: int, authority: Authority | None = None, *, shared: bool = False
    ) -> None:
        """Binds the port, which may be 0 for any. With an authority it speaks TLS, and asks for certificates.

        Linux spreads connections over the processes of one user that have a `shared` port in common.
        """
        self._server = server = wsgi.Server(
            (host, port), app, _THREADS, "PocketRec", request_queue_size=512, timeout=_TIMEOUT_S, shutdown_timeout=1
        )
        server.reuse_port = shared and port != 0
        server.max_request_header_size = _MAX_HEADER_BYTES
        if authority is not None:
            adapter = _LateHandshake(str(authority.server_path), str(authority.server_path))
            adapter.context = authority.listening_context(ssl.CERT_OPTIONAL)
            server.ssl_adapter, server.ConnectionClass = adapter, _TlsConnection
        server.prepare()
        self.port: int = server.socket.getsockname()[1]

    def start(self) -> None:
        threading.Thread(target=self._server.serve, name=f"http-{self.port}", daemon=True).start()

    def stop(self) -> None:
        self._server.stop()
