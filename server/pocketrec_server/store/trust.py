"""Who trusts whom, and who has asked to."""

from sqlalchemy import ColumnElement, delete, false, func, or_, select, update

from pocketrec_server.store.database import Connection, upsert
from pocketrec_server.store.erasure import note_withdrawal
from pocketrec_server.store.schema import trust, trust_requests, users

#: Whether what the trusted person did counts along an edge. `users` must be joined as the trusted one.
SHARED: ColumnElement[bool] = or_(trust.c.accepted, func.coalesce(users.c.shares, trust.c.imported, false()))
_EDGES = trust.join(users, users.c.id == trust.c.trusted_id)


def trusting(connection: Connection, user_id: int) -> dict[str, bool]:
    """Those whom this person trusts, and whether each shares."""
    query = select(users.c.name, SHARED).select_from(_EDGES).where(trust.c.user_id == user_id)
    return dict(connection.execute(query.order_by(users.c.name)).all())


def trusted_by(connection: Connection, user_id: int) -> dict[str, bool]:
    """Those who trust this person, and whether this person shares with each."""
    truster = users.alias()
    query = select(truster.c.name, SHARED).select_from(_EDGES.join(truster, truster.c.id == trust.c.user_id))
    return dict(connection.execute(query.where(trust.c.trusted_id == user_id).order_by(truster.c.name)).all())


def asked(connection: Connection, user_id: int) -> list[str]:
    query = select(trust_requests.c.asked).where(trust_requests.c.user_id == user_id)
    return list(connection.scalars(query.order_by(trust_requests.c.asked)))


def asked_by(connection: Connection, user: str) -> list[str]:
    query = select(users.c.name).join(trust_requests).where(trust_requests.c.asked == user)
    return list(connection.scalars(query.order_by(users.c.name)))


def add_request(connection: Connection, user_id: int, other: str) -> None:
    connection.execute(upsert(connection, trust_requests).values(user_id=user_id, asked=other).on_conflict_do_nothing())


def drop_request(connection: Connection, user_id: int | None, other: str) -> bool:
    return bool(connection.execute(delete(trust_requests).filter_by(user_id=user_id, asked=other)).rowcount)


def add_accepted(connection: Connection, user_id: int, trusted_id: int) -> None:
    """An edge that was imported keeps its weight."""
    insert = upsert(connection, trust).values(user_id=user_id, trusted_id=trusted_id, weight=1.0, accepted=True)
    connection.execute(insert.on_conflict_do_update(index_elements=["user_id", "trusted_id"], set_={"accepted": True}))


def drop_edge(connection: Connection, user_id: int, trusted_id: int) -> None:
    _withdraw_if_shared(connection, trust.c.user_id == user_id, trust.c.trusted_id == trusted_id)
    connection.execute(delete(trust).filter_by(user_id=user_id, trusted_id=trusted_id))


def take_back_consent(connection: Connection, user_id: int | None) -> None:
    """For a person who is about to stop sharing: that outweighs every request that they have accepted."""
    _withdraw_if_shared(connection, trust.c.trusted_id == user_id)
    connection.execute(update(trust).where(trust.c.trusted_id == user_id).values(accepted=False))


def _withdraw_if_shared(connection: Connection, *edges: ColumnElement[bool]) -> None:
    if connection.scalar(select(func.count()).select_from(_EDGES).where(SHARED, *edges)):
        note_withdrawal(connection)
