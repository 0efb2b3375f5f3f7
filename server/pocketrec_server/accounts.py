"""The console's password. The server makes it, shows it once, and keeps only its scrypt hash."""

import hashlib
import hmac
import secrets

from pocketrec_server.store.accounts import password_hash, set_password_hash
from pocketrec_server.store.database import Connection, Store, take_turn

ADMIN = "admin"
#: Without the letters and digits that are mistaken for each other. Twenty of them hold 99 bits.
_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"


def first_password(store: Store) -> str | None:
    """Makes the administrator's account and returns its password, or None if it exists."""
    with store.write() as connection:
        take_turn(connection)
        return None if password_hash(connection, ADMIN) else new_password(connection)


def new_password(connection: Connection) -> str:
    """The old password stops working, and so does every login made with it."""
    password = "-".join("".join(secrets.choice(_ALPHABET) for _ in range(5)) for _ in range(4))
    set_password_hash(connection, ADMIN, _hashed(password, secrets.token_hex(16)))
    return password


def is_password(password: str, hashed: str) -> bool:
    return hmac.compare_digest(_hashed(password, salt=hashed.split("$")[1]), hashed)


def _hashed(password: str, salt: str) -> str:
    return f"scrypt${salt}${hashlib.scrypt(password.encode(), salt=salt.encode(), n=2**14, r=8, p=1).hex()}"
