"""The server's own certificate authority."""

import hashlib
import hmac
import shutil
import ssl
import tempfile
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from pocketrec_shared.errors import PocketRecError
from pocketrec_shared.files import write_atomically
from pocketrec_shared.sync.tls import SERVER_NAME, client_context
from pocketrec_shared.sync.topics import SERVER

# A device may boot with any date. A certificate ends by revocation, never by age.
_VALIDITY = datetime(1970, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)
_NAME = "PocketRec authority"
_PEM = serialization.Encoding.PEM
_AS_CLIENT = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH])


class Authority:
    """The files in `keys/` of the data folder, which are made on first use."""

    def __init__(self, data_dir: Path) -> None:
        folder = data_dir / "keys"
        if not folder.exists():
            _create(folder)
        self.certificate_path = folder / "authority.crt"
        #: The key and certificate with which the server listens, and with which it is its broker's client.
        self.server_path = folder / "server.pem"
        self.certificate_pem = self.certificate_path.read_text()
        try:
            key = serialization.load_pem_private_key((folder / "authority.key").read_bytes(), None)
        except ValueError as error:
            raise PocketRecError(f"the keys in {folder} are damaged: restore them from a backup") from error
        assert isinstance(key, ec.EllipticCurvePrivateKey)
        self._key = key

    def issue(self, device: str, public_key: ec.EllipticCurvePublicKey) -> str:
        """A certificate that is good for being a client under this id, and for nothing else."""
        return _sign(self._key, device, public_key, _AS_CLIENT, serial=_serial(device)).decode()

    def revocation_list(self, devices: Iterable[str]) -> bytes:
        """It never expires, for an expired list locks everybody out."""
        entries = [x509.RevokedCertificateBuilder(_serial(device), _VALIDITY[0]).build() for device in devices]
        builder = x509.CertificateRevocationListBuilder(_named(_NAME), *_VALIDITY, revoked_certificates=entries)
        return builder.sign(self._key, hashes.SHA256()).public_bytes(_PEM)

    def secret(self, purpose: str) -> str:
        """A text that all who hold these keys agree on, and that nobody else can guess."""
        return hmac.new(_private_pem(self._key), purpose.encode(), "sha256").hexdigest()[:32]

    def listening_context(self, clients: ssl.VerifyMode) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.server_path)
        context.load_verify_locations(self.certificate_path)
        context.verify_mode = clients
        return context

    def own_client_context(self) -> ssl.SSLContext:
        return client_context(self.certificate_pem, self.server_path)

    def client_context_as(self, name: str) -> ssl.SSLContext:
        """With a new key, which lasts only as long as the context. No revocation list names its certificate."""
        key = ec.generate_private_key(ec.SECP256R1())
        with tempfile.TemporaryDirectory() as folder:  # `ssl` reads keys from files alone.
            path = Path(folder, "client.pem")
            path.write_bytes(_private_pem(key) + _sign(self._key, name, key.public_key(), _AS_CLIENT))
            return client_context(self.certificate_pem, path)


def peer_name(connection: ssl.SSLObject | ssl.SSLSocket) -> str | None:
    """The common name of the certificate that the handshake verified, if the client showed one."""
    der = connection.getpeercert(binary_form=True)
    if der is None:
        return None
    return str(x509.load_der_x509_certificate(der).subject.get_attributes_for_oid(NameOID.COMMON_NAME)[0].value)


def _create(folder: Path) -> None:
    """All files appear at once. Of two processes that race, one wins and both use its keys."""
    authority_key, server_key = ec.generate_private_key(ec.SECP256R1()), ec.generate_private_key(ec.SECP256R1())
    usage = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH])
    names = x509.SubjectAlternativeName([x509.DNSName(SERVER_NAME)])
    files = {
        "authority.key": _private_pem(authority_key),
        "authority.crt": _sign(authority_key, _NAME, authority_key.public_key()),
        "server.pem": _private_pem(server_key) + _sign(authority_key, SERVER, server_key.public_key(), usage, names),
    }
    draft = Path(tempfile.mkdtemp(dir=folder.parent, prefix=".keys."))
    try:
        for name, content in files.items():
            write_atomically(draft / name, content)
        draft.rename(folder)
    except OSError:
        shutil.rmtree(draft)
        if not folder.exists():
            raise


def _sign(
    signer: ec.EllipticCurvePrivateKey,
    name: str,
    key: ec.EllipticCurvePublicKey,
    *extensions: x509.ExtensionType,
    serial: int | None = None,
) -> bytes:
    is_authority = name == _NAME
    usage = x509.KeyUsage(
        digital_signature=True,
        key_cert_sign=is_authority,
        crl_sign=is_authority,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    builder = (
        x509.CertificateBuilder(_named(_NAME), _named(name), key, serial or x509.random_serial_number(), *_VALIDITY)
        .add_extension(x509.BasicConstraints(is_authority, 0 if is_authority else None), critical=True)
        .add_extension(usage, critical=True)
    )
    signer_id = x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key())
    for extension in (x509.SubjectKeyIdentifier.from_public_key(key), signer_id, *extensions):
        builder = builder.add_extension(extension, critical=False)
    return builder.sign(signer, hashes.SHA256()).public_bytes(_PEM)


def _named(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])


def _serial(device: str) -> int:
    """It follows from the id, so a certificate can be revoked after an erasure has deleted our copy of it."""
    return int.from_bytes(hashlib.sha256(device.encode()).digest()[:19])


def _private_pem(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
