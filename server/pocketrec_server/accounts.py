"""The console's accounts. The server makes each password, shows it once, and keeps only its scrypt hash."""

import hashlib
import hmac
import re
import secrets

from pocketrec_server.store.accounts import Account, find_account, set_password_hash
from pocketrec_server.store.database import Connection, Store, take_turn
from pocketrec_shared.context import normal
from pocketrec_shared.errors import PocketRecError

ADMIN = "admin"
#: Without the letters and digits that are mistaken for each other. Twenty of them hold 99 bits.
_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"
_NAME = re.compile(r"\w[\w.@-]{0,63}")


class AccountError(PocketRecError):
    """An account that cannot be made or changed."""


def first_password(store: Store) -> str | None:
    """Makes the administrator's account and returns its password, or None if it exists."""
    with store.write() as connection:
        take_turn(connection)
        return None if find_account(connection, ADMIN) else new_password(connection, ADMIN)


def add_account(connection: Connection, name: str, *, read_only: bool) -> str:
    """Returns its password."""
    take_turn(connection)
    if not _NAME.fullmatch(name := normal(name)):
        raise AccountError("a name is up to 64 letters, digits and . @ - _")
    if find_account(connection, name):
        raise AccountError(f"there is an account {name!r} already")
    return _set_password(connection, name, read_only)


def new_password(connection: Connection, name: str) -> str:
    """The old password stops working, and so does every login made with it."""
    if (name := normal(name)) != ADMIN and not find_account(connection, name):
        raise AccountError(f"there is no account {name!r}")
    return _set_password(connection, name, read_only=False)


def is_password(password: str, account: Account | None) -> bool:
    """It takes as long with no account, so that the time does not tell which names exist."""
    hashed = account.password_hash if account else "scrypt$none$"
    return hmac.compare_digest(_hashed(password, salt=hashed.split("$")[1]), hashed)


def _set_password(connection: Connection, name: str, read_only: bool) -> str:
    password = "-".join("".join(secrets.choice(_ALPHABET) for _ in range(5)) for _ in range(4))
    set_password_hash(connection, name, _hashed(password, secrets.token_hex(16)), read_only=read_only)
    return password


def _hashed(password: str, salt: str) -> str:
    return f"scrypt${salt}${hashlib.scrypt(password.encode(), salt=salt.encode(), n=2**14, r=8, p=1).hex()}"
