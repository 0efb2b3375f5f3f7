"""Trust between people: one asks, the other accepts or declines, and either ends it."""

from typing import Any

from pocketrec_server.rights.errors import RightsError
from pocketrec_server.rights.ledger import record
from pocketrec_server.store import names, trust
from pocketrec_server.store.database import Connection, Store, take_turn
from pocketrec_server.store.ledger import Entry, Kind, pair
from pocketrec_shared.sync.events import MAX_ITEM_CHARS, text

MAX_OPEN_REQUESTS = 50


def circle(store: Store, user: str) -> dict[str, Any]:
    """The person's own trust and requests. It names nobody else."""
    with store.read() as connection:
        return circle_in(connection, user)


def circle_in(connection: Connection, user: str) -> dict[str, Any]:
    user_id = number_of(connection, user)
    edges = {"trusting": trust.trusting(connection, user_id), "trusted_by": trust.trusted_by(connection, user_id)}
    listed = {side: [{"user": name, "shares": shares} for name, shares in ends.items()] for side, ends in edges.items()}
    return listed | {"asked": trust.asked(connection, user_id), "asked_by": trust.asked_by(connection, user)}


def act(store: Store, user: str, action: object, other: object, now_s: int) -> dict[str, Any]:
    """Gives the circle as it then is. No answer and no error differs by whether `other` exists."""
    other = text(other, "the other person's id", MAX_ITEM_CHARS).strip()
    match action:
        case "ask":
            _ask(store, user, other)
        case "accept" | "decline":
            _answer(store, user, other, accept=action == "accept")
        case "end":
            _end(store, user, other, now_s, f"you neither trust {other!r} nor have asked to")
        case "remove":
            _end(store, other, user, now_s, f"{other!r} does not trust you")
        case _:
            raise RightsError("the action must be ask, accept, decline, end or remove")
    return circle(store, user)


def number_of(connection: Connection, user: str) -> int:
    if (user_id := names.user_id(connection, user)) is None:
        raise RightsError(f"there is no person with the id {user!r}")
    return user_id


def _ask(store: Store, user: str, other: str) -> None:
    if other == user:
        raise RightsError("that is your own id")
    with store.write() as connection:
        take_turn(connection)
        user_id = number_of(connection, user)
        if trust.trusting(connection, user_id).get(other):
            raise RightsError(f"{other!r} shares with you already")
        if len({other, *trust.asked(connection, user_id)}) > MAX_OPEN_REQUESTS:
            raise RightsError(f"{MAX_OPEN_REQUESTS} of your requests wait for an answer: end some first")
        trust.add_request(connection, user_id, other)


def _answer(store: Store, user: str, asker: str, *, accept: bool) -> None:
    with store.write() as connection:
        if not trust.drop_request(connection, names.user_id(connection, asker), user):
            raise RightsError(f"no request from {asker!r} waits for you")
        if accept:
            trust.add_accepted(connection, number_of(connection, asker), number_of(connection, user))


def _end(store: Store, truster: str, trusted: str, now_s: int, otherwise: str) -> None:
    with store.write() as connection:
        truster_id = names.user_id(connection, truster)
        had_asked = trust.drop_request(connection, truster_id, trusted)
        trusts = truster_id is not None and trusted in trust.trusting(connection, truster_id)
    if trusts:
        record(store, [Entry(Kind.TRUST_ENDED, pair(truster, trusted), now_s)])
    elif not had_asked:
        raise RightsError(otherwise)
