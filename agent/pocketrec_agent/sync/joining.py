"""Trading an invitation for a certificate."""

import hashlib
import ssl
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from pocketrec_agent.errors import AgentError
from pocketrec_agent.identity import Identity
from pocketrec_agent.locks import EXCHANGE, lock, try_acquire
from pocketrec_agent.releases.installed import Installed
from pocketrec_agent.releases.installer import uninstall
from pocketrec_agent.settings import Settings
from pocketrec_agent.store.database import Database
from pocketrec_agent.store.outbox import Outbox
from pocketrec_agent.sync.farewell import forget_farewell, wipe
from pocketrec_agent.sync.https import Https
from pocketrec_shared.files import write_atomically
from pocketrec_shared.sync.errors import RefusedError
from pocketrec_shared.sync.tls import client_context
from pocketrec_shared.sync.token import Token


def join(settings: Settings, token: Token, *, replace: bool) -> Identity:
    """With `replace`, a device that has joined before keeps its events only for the same person and server."""
    data_dir = settings.data_dir
    exchange = lock(data_dir, EXCHANGE)
    if not try_acquire(exchange):
        raise AgentError("this device has joined already, and is running: stop `pocketrec-agent run` to join again")
    try:
        before = Identity.load(data_dir)
        if before is not None and not replace:
            raise AgentError(f"this device has joined already, as {before.device}: add --replace to join again")
        # A key outlives a failed attempt: if only the answer was lost, the server knows the key and answers again.
        key_path = data_dir / "joining.key"
        key_pem = _key(key_path)
        with Database(data_dir) as database:
            previous = database.get("joined_as")
        identity, certificate_pem, erased = _enrol(settings, token, key_pem, previous)
        if erased:  # It was away when that happened, and the id may be the same again.
            wipe(settings, before or identity)
        if before is not None:
            same_owner = (before.user, before.authority_pem) == (identity.user, identity.authority_pem)
        else:
            same_owner = Installed(data_dir).profile_meta().get("user", identity.user) == identity.user
            if not (same_owner or replace):
                raise AgentError("this device holds another person's profile: add --replace to erase what it holds")
        forget_farewell(data_dir)
        write_atomically(identity.credentials(data_dir), key_pem + certificate_pem.encode())
        with Database(data_dir) as database:
            if not same_owner:
                Outbox(database, settings.sync.max_events).start_afresh()
                database.shred()
                uninstall(data_dir)
            identity.save(data_dir)
            database.set("problem", None)
            database.set("joined_as", identity.device)  # A change here makes every open Recommender look again.
        key_path.unlink()
        if before is not None and before.device != identity.device:
            before.credentials(data_dir).unlink(missing_ok=True)
        return identity
    finally:
        exchange.release()


def _key(path: Path) -> bytes:
    if not path.exists():
        key = ec.generate_private_key(ec.SECP256R1())
        form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        write_atomically(path, key.private_bytes(*form))
    return path.read_bytes()


def _enrol(settings: Settings, token: Token, key_pem: bytes, previous: str | None) -> tuple[Identity, str, bool]:
    """Also says whether the person of the `previous` device has been erased."""
    host, port = settings.sync.host or token.host, settings.sync.device_port or token.device_port
    # Nothing secret goes over the first connection, and its answer counts only if it has the token's hash.
    unverified = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    unverified.check_hostname, unverified.verify_mode = False, ssl.CERT_NONE
    authority_pem = str(Https(host, port, unverified, settings.sync.timeout_s).json("/v1/authority").get("certificate"))
    if hashlib.sha256(authority_pem.encode(errors="replace")).digest() != token.authority_sha256:
        raise RefusedError(f"the server at {host}:{port} is not the one that made this invitation")

    key = serialization.load_pem_private_key(key_pem, None)
    assert isinstance(key, ec.EllipticCurvePrivateKey)
    request = x509.CertificateSigningRequestBuilder(x509.Name([])).sign(key, hashes.SHA256())
    asked = {"secret": token.secret.hex(), "request": request.public_bytes(serialization.Encoding.PEM).decode()}
    server = Https(host, port, client_context(authority_pem), settings.sync.timeout_s)
    answer = server.json("/v1/enrol", asked | {"previous": previous})
    identity = Identity(answer["device"], answer["user"], token.host, token.device_port, token.mqtt_port, authority_pem)
    return identity, answer["certificate"], answer["erased"]
