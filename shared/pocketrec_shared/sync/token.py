"""The invitation: where the server is, how to know it, and a secret that works once."""

import base64
import struct
import zlib
from dataclasses import dataclass
from typing import Self

from pocketrec_shared.sync.errors import ProtocolError

SECRET_BYTES = 16
_PREFIX = "pr1_"
_FIXED = struct.Struct(f">32s{SECRET_BYTES}sHH")


@dataclass(frozen=True)
class Token:
    #: SHA-256 of the authority's certificate, as the server sends it.
    authority_sha256: bytes
    secret: bytes
    device_port: int
    mqtt_port: int
    host: str

    def encode(self) -> str:
        body = _FIXED.pack(self.authority_sha256, self.secret, self.device_port, self.mqtt_port) + self.host.encode()
        return _PREFIX + base64.urlsafe_b64encode(_checksum(body) + body).decode().rstrip("=")

    @classmethod
    def decode(cls, text: str) -> Self:
        """Spaces and line breaks, which mail programs add, are ignored."""
        text = "".join(text.split())
        if not text.startswith(_PREFIX):
            raise ProtocolError(f"that is no invitation: `pocketrec-server invite` prints one, beginning {_PREFIX}")
        try:
            raw = base64.urlsafe_b64decode(text.removeprefix(_PREFIX) + "==")
            body = raw[4:]
            if raw[:4] != _checksum(body):
                raise ValueError("wrong checksum")
            authority_sha256, secret, device_port, mqtt_port = _FIXED.unpack_from(body)
            return cls(authority_sha256, secret, device_port, mqtt_port, body[_FIXED.size :].decode())
        except (ValueError, struct.error) as error:
            raise ProtocolError("this invitation is cut short or mistyped: copy all of it again") from error


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(4)
