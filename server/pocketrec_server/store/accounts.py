"""Who may log in to the console."""

from sqlalchemy import select, update

from pocketrec_server.store.database import Connection, upsert
from pocketrec_server.store.schema import accounts


def password_hash(connection: Connection, name: str) -> str | None:
    stored: str | None = connection.scalar(select(accounts.c.password_hash).where(accounts.c.name == name))
    return stored


def login_epoch(connection: Connection, name: str) -> int | None:
    epoch: int | None = connection.scalar(select(accounts.c.login_epoch).where(accounts.c.name == name))
    return epoch


def set_password_hash(connection: Connection, name: str, hashed: str) -> None:
    insert = upsert(connection, accounts).values(name=name, password_hash=hashed, login_epoch=0)
    connection.execute(insert.on_conflict_do_update(index_elements=["name"], set_={"password_hash": hashed}))
    end_logins(connection, name)


def end_logins(connection: Connection, name: str) -> None:
    connection.execute(update(accounts).where(accounts.c.name == name).values(login_epoch=accounts.c.login_epoch + 1))
