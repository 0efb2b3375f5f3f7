"""Lists and counts of devices, for a fleet too large to read whole."""

from typing import Literal

from sqlalchemy import ColumnElement, func, or_, select

from pocketrec_server.store.database import Connection
from pocketrec_server.store.devices import DEVICES, ONLINE_WITHIN_S, Device
from pocketrec_server.store.schema import devices, users
from pocketrec_server.store.searching import has_words

Only = Literal["online", "offline", "attention", "revoked"]
_ACTIVE = devices.c.revoked_s.is_(None)
_NEEDS_ATTENTION = or_(devices.c.troubled, devices.c.cloned_s.is_not(None))


def device_page(
    connection: Connection,
    now_s: int,
    *,
    search: str = "",
    group: str | None = None,
    only: Only | None = None,
    limit: int = 50,
    offset: int = 0,
) -> tuple[list[Device], int]:
    """Devices by name, and how many match in all. Revoked ones come only when they are asked for."""
    online = func.coalesce(devices.c.last_seen_s, 0) > now_s - ONLINE_WITHIN_S
    kinds = {"online": online, "offline": ~online, "attention": _NEEDS_ATTENTION}
    conditions: list[ColumnElement[bool]] = [~_ACTIVE if only == "revoked" else _ACTIVE]
    if only in kinds:
        conditions.append(kinds[only])
    if group:
        conditions.append(devices.c.group == group)
    conditions.append(has_words(search, devices.c.id, devices.c.name, devices.c.group, users.c.name))
    matching = DEVICES.where(*conditions).order_by(None)
    page = matching.order_by(func.lower(devices.c.name).nulls_last(), devices.c.id).limit(limit).offset(offset)
    total = connection.execute(matching.with_only_columns(func.count())).scalar_one()
    return [Device(**row) for row in connection.execute(page).mappings()], total


def groups(connection: Connection) -> dict[str, int]:
    """How many devices each has."""
    query = select(devices.c.group, func.count()).where(_ACTIVE, devices.c.group.is_not(None))
    return dict(connection.execute(query.group_by(devices.c.group).order_by(devices.c.group)).all())


def attention_count(connection: Connection) -> int:
    return connection.execute(select(func.count()).where(_ACTIVE, _NEEDS_ATTENTION)).scalar_one()
