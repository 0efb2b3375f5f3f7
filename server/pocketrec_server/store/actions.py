"""The log of what admins did."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row, delete, select

from pocketrec_server.store.database import Connection
from pocketrec_server.store.schema import actions

KEPT_ACTIONS = 100_000


def log_action(connection: Connection, account: str, address: str, what: str, now_s: int) -> None:
    insert = actions.insert().values(time_s=now_s, account=account, address=address, what=what)
    number = connection.execute(insert.returning(actions.c.id)).scalar_one()
    connection.execute(delete(actions).where(actions.c.id <= number - KEPT_ACTIONS))


def logged_actions(connection: Connection, offset: int, limit: int) -> Sequence[Row[Any]]:
    return connection.execute(select(actions).order_by(actions.c.id.desc()).offset(offset).limit(limit)).all()
