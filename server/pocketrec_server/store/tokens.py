"""The API's tokens, and its answers to requests that may be repeated."""

from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import delete, select

from pocketrec_server.store.database import Connection, upsert
from pocketrec_server.store.schema import api_replies, api_tokens

Role = Literal["admin", "read"]
KEEP_REPLIES_S = 7 * 86_400
_TOKENS = select(*api_tokens.c[("name", "role", "created_s")]).order_by(api_tokens.c.name)


@dataclass(frozen=True)
class Token:
    name: str
    role: Role
    created_s: int


def add_token(connection: Connection, token: Token, secret_hash: str) -> bool:
    """False if the name is taken."""
    insert = upsert(connection, api_tokens).values(secret_hash=secret_hash, **vars(token)).on_conflict_do_nothing()
    return connection.scalar(insert.returning(api_tokens.c.name)) is not None


def all_tokens(connection: Connection) -> list[Token]:
    return [Token(*row) for row in connection.execute(_TOKENS)]


def token_with(connection: Connection, secret_hash: str) -> Token | None:
    row = connection.execute(_TOKENS.where(api_tokens.c.secret_hash == secret_hash)).first()
    return None if row is None else Token(*row)


def remove_token(connection: Connection, name: str) -> bool:
    return bool(connection.execute(delete(api_tokens).where(api_tokens.c.name == name)).rowcount)


def earlier_reply(connection: Connection, token: str, key: str) -> tuple[str, Any] | None:
    """The hash of the request that had this key, and the answer."""
    query = select(api_replies.c.request_hash, api_replies.c.body).filter_by(token=token, key=key)
    return connection.execute(query).first()


def keep_reply(connection: Connection, token: str, key: str, request_hash: str, body: Any, now_s: int) -> None:
    connection.execute(delete(api_replies).where(api_replies.c.created_s < now_s - KEEP_REPLIES_S))
    row = {"token": token, "key": key, "request_hash": request_hash, "body": body, "created_s": now_s}
    connection.execute(api_replies.insert(), row)
