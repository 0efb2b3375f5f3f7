"""Making and recognising the API's tokens. Only a hash is stored."""

import re
import secrets

from pocketrec_server.hashing import secret_hash
from pocketrec_server.store import tokens
from pocketrec_server.store.database import Connection
from pocketrec_server.store.tokens import Role, Token
from pocketrec_shared.errors import PocketRecError


class TokenError(PocketRecError):
    """A token that cannot be made or found."""


def create_token(connection: Connection, name: str, role: Role, now_s: int) -> str:
    """Gives the secret, which cannot be had again."""
    if not re.fullmatch(r"\w[\w .@-]{0,63}", name):
        raise TokenError("a token's name has up to 64 letters, digits, spaces and . @ - _")
    secret = f"pkr_{secrets.token_urlsafe(32)}"
    if not tokens.add_token(connection, Token(name, role, now_s), secret_hash(secret)):
        raise TokenError(f"there is a token called {name!r} already")
    return secret


def recognise(connection: Connection, secret: str) -> Token | None:
    return tokens.token_with(connection, secret_hash(secret))
