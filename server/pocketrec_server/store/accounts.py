"""Who may log in to the console."""

import secrets
from dataclasses import dataclass

from sqlalchemy import delete, select, update

from pocketrec_server.store.database import Connection, upsert
from pocketrec_server.store.schema import accounts


@dataclass(frozen=True)
class Account:
    name: str
    password_hash: str
    login_epoch: int
    read_only: bool


def find_account(connection: Connection, name: str) -> Account | None:
    row = connection.execute(select(accounts).where(accounts.c.name == name)).mappings().first()
    return None if row is None else Account(**row)


def all_accounts(connection: Connection) -> list[Account]:
    return [Account(**row) for row in connection.execute(select(accounts).order_by(accounts.c.name)).mappings()]


def set_password_hash(connection: Connection, name: str, hashed: str, *, read_only: bool) -> None:
    """`read_only` is for an account that is new."""
    # A random start, or the cookie of a removed account would fit a new one of the same name.
    values = {"name": name, "password_hash": hashed, "read_only": read_only, "login_epoch": secrets.randbits(30)}
    insert = upsert(connection, accounts).values(values)
    connection.execute(insert.on_conflict_do_update(index_elements=["name"], set_={"password_hash": hashed}))
    end_logins(connection, name)


def end_logins(connection: Connection, name: str) -> None:
    connection.execute(update(accounts).where(accounts.c.name == name).values(login_epoch=accounts.c.login_epoch + 1))


def remove_account(connection: Connection, name: str) -> None:
    connection.execute(delete(accounts).where(accounts.c.name == name))
