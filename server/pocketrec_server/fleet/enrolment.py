"""Inviting a device, and giving it its certificate."""

import hashlib
import secrets

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec

from pocketrec_server.fleet.authority import Authority
from pocketrec_server.hashing import secret_hash
from pocketrec_server.store import devices
from pocketrec_server.store.database import Store, take_turn
from pocketrec_server.store.devices import Device
from pocketrec_server.store.names import ensure_users
from pocketrec_shared.sync.errors import ProtocolError, RefusedError
from pocketrec_shared.sync.token import SECRET_BYTES, Token


def invite(
    store: Store, authority: Authority, address: tuple[str, int, int], user: str | None, name: str | None, until_s: int
) -> Token:
    """`address` is the host, the device port and the MQTT port. No user means a kiosk. Only a hash is stored."""
    secret = secrets.token_bytes(SECRET_BYTES)
    with store.write() as connection:
        user_id = None if user is None else ensure_users(connection, [user])[user]
        devices.add_invite(connection, secret_hash(secret), user_id, name, until_s)
    host, device_port, mqtt_port = address
    return Token(hashlib.sha256(authority.certificate_pem.encode()).digest(), secret, device_port, mqtt_port, host)


def enrol(store: Store, authority: Authority, secret: bytes, request_pem: str, now_s: int) -> Device:
    """Only the public key is taken from the request. The same key may ask again, for its answer may have been lost."""
    public_key = _public_key(request_pem)
    with store.write() as connection:
        take_turn(connection)
        invitation = devices.find_invite(connection, secret_hash(secret))
        if invitation is None:
            raise RefusedError("this server does not know that invitation")
        if invitation.device_id is not None:
            device = devices.active_device(connection, invitation.device_id)
            if device is None or x509.load_pem_x509_certificate(device.certificate.encode()).public_key() != public_key:
                raise RefusedError("that invitation has been used: ask for a new one")
            return device
        if now_s > invitation.expires_s:
            raise RefusedError("that invitation has expired: ask for a new one")
        device_id = secrets.token_hex(8)
        return devices.add_device(connection, invitation, device_id, authority.issue(device_id, public_key), now_s)


def _public_key(request_pem: str) -> ec.EllipticCurvePublicKey:
    try:
        request = x509.load_pem_x509_csr(request_pem.encode())
        key = request.public_key()
        if request.is_signature_valid and isinstance(key, ec.EllipticCurvePublicKey) and key.curve.name == "secp256r1":
            return key
    except (UnsupportedAlgorithm, ValueError, x509.InvalidVersion) as error:
        raise ProtocolError("the certificate request cannot be read") from error
    raise ProtocolError("the certificate request must be signed with its own P-256 key")
