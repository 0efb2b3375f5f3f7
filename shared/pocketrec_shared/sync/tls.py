"""TLS towards the server, which is known by a fixed name and not by its address."""

import socket
import ssl
from pathlib import Path
from typing import Any

#: The name in every server's certificate. Only that server's own authority is trusted to issue it.
SERVER_NAME = "server.pocketrec.invalid"


class _ServerContext(ssl.SSLContext):
    def wrap_socket(self, sock: socket.socket, *args: Any, **kwargs: Any) -> ssl.SSLSocket:
        # Without this, a batch and its acknowledgement wait 40 ms on each other.
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # Shaking hands here keeps it within the connect timeout. paho would allow it the whole keep-alive time.
        return super().wrap_socket(sock, server_hostname=SERVER_NAME)


def client_context(authority_pem: str, key_and_certificate: Path | None = None) -> ssl.SSLContext:
    context = _ServerContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(cadata=authority_pem)
    if key_and_certificate is not None:
        context.load_cert_chain(key_and_certificate)
    return context
