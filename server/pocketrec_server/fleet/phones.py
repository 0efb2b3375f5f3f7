"""Inviting a phone with a short code, and knowing it by its token. Only hashes of both are stored."""

import re
import secrets
from dataclasses import dataclass
from urllib.parse import urlsplit

from pocketrec_server.hashing import secret_hash
from pocketrec_server.store import devices, facts, phones
from pocketrec_server.store.database import Connection, Store, take_turn
from pocketrec_server.store.devices import Device
from pocketrec_server.store.names import ensure_users
from pocketrec_shared.errors import PocketRecError
from pocketrec_shared.sync.errors import ProtocolError, RefusedError

#: Every route that a phone uses is under this path.
PREFIX = "/phone"
_PUBLIC_URL = "public_url"
#: Crockford's base 32, which has no letters that look like digits. Ten of them are 50 bits.
_ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_CODE_CHARS = 10
_LOOKALIKES = str.maketrans("OIL", "011")
_TOKEN = re.compile("[0-9a-f]{64}")
_AUTHORITY = re.compile(r"([\w.-]{1,253}|\[[0-9a-f:.]+\])(:\d{1,5})?")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class AddressError(PocketRecError):
    """A public address that a phone cannot use."""


@dataclass(frozen=True)
class PhoneInvitation:
    #: As it is typed, such as `7K3QD-M9XWA`.
    code: str
    #: What a QR code holds. None until a public address is set.
    link: str | None


def app_url(connection: Connection) -> str | None:
    """Where phones reach the app, such as `https://rec.example.org/phone/`. None until a public address is set."""
    origin = facts.fact(connection, _PUBLIC_URL)
    return None if origin is None else f"{origin}{PREFIX}/"


def set_public_url(connection: Connection, url: str) -> None:
    """Takes the address of the reverse proxy, with or without `https://` and the app's path."""
    url = url.strip().lower()
    scheme, _, rest = (url if "://" in url else f"https://{url}").partition("://")
    authority = rest.rstrip("/").removesuffix(PREFIX)
    if not _AUTHORITY.fullmatch(authority):
        raise AddressError("give the public address with no path, such as https://rec.example.org")
    if scheme != "https" and not (scheme == "http" and urlsplit(f"//{authority}").hostname in _LOOPBACK):
        raise AddressError("phones need an https:// address: without it, browsers give no position and no offline use")
    facts.set_fact(connection, _PUBLIC_URL, f"{scheme}://{authority}")


def invite_phone(store: Store, user: str, name: str | None, until_s: int) -> PhoneInvitation:
    """A new id makes a new person."""
    code = "".join(secrets.choice(_ALPHABET) for _ in range(_CODE_CHARS))
    with store.write() as connection:
        devices.add_invite(connection, _code_hash(code), ensure_users(connection, [user])[user], name, until_s)
        url = app_url(connection)
    typed = f"{code[: _CODE_CHARS // 2]}-{code[_CODE_CHARS // 2 :]}"
    # Browsers do not send a fragment, so the code stays out of every log.
    return PhoneInvitation(typed, url and f"{url}#code={typed}")


def join(store: Store, code: str, token: str, now_s: int) -> Device:
    """The phone makes its own token. The same token may ask again, for its answer may have been lost."""
    if not _TOKEN.fullmatch(token):
        raise ProtocolError("a token is 64 hexadecimal digits")
    with store.write() as connection:
        take_turn(connection)
        invitation = devices.find_invite(connection, _code_hash(code))
        if invitation is None:
            raise RefusedError("This server does not know that code. Check it, or ask for a new one.")
        if invitation.device_id is not None:
            device = phone_of(connection, token)
            if device is None or device.id != invitation.device_id:
                raise RefusedError("That code has been used. Ask for a new one.")
            return device
        if now_s > invitation.expires_s:
            raise RefusedError("That code has expired. Ask for a new one.")
        if phones.is_taken(connection, secret_hash(token)):
            raise ProtocolError("each invitation needs a new token")
        device = devices.add_device(connection, invitation, secrets.token_hex(8), "", now_s)
        phones.set_token(connection, device.id, secret_hash(token))
        return device


def phone_of(connection: Connection, token: str) -> Device | None:
    """None for a token that is revoked or unknown."""
    return phones.token_holder(connection, secret_hash(token))


def _code_hash(code: str) -> str:
    # The prefix keeps a code from passing for an agent's secret, whose guesses are not limited.
    return "phone:" + secret_hash(re.sub(r"[\W_]", "", code).upper().translate(_LOOKALIKES))
