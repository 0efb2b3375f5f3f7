"""Taking a person, or what they shared, out of the database."""

import secrets
from collections.abc import Sequence

from sqlalchemy import Column, Text, cast, delete, func, literal, select, update

from pocketrec_server.store import facts, schema
from pocketrec_server.store.database import Connection
from pocketrec_server.store.events import count_arrivals
from pocketrec_server.store.results import forget_devices
from pocketrec_server.store.schema import devices, events, items, tags, trust_requests, users


def all_users(connection: Connection) -> dict[str, int]:
    return dict(connection.execute(select(users.c.name, users.c.id)).all())


def device_ids(connection: Connection, user_id: int) -> list[str]:
    return list(connection.scalars(select(devices.c.id).where(devices.c.user_id == user_id)))


def delete_person(connection: Connection, user_id: int, now_s: int) -> None:
    """Every table is searched for columns that name a person or a device, so a new table is covered as it is added."""
    own_devices = device_ids(connection, user_id)
    # A batch that is being stored holds its device's row, so after this none is half way in.
    connection.execute(update(devices).where(devices.c.user_id == user_id).values(revoked_s=now_s))
    _blank_private_items(connection, user_id)
    forget_devices(connection, own_devices)
    counts = select(func.count(), func.count(events.c.device_id)).where(events.c.user_id == user_id)
    total, from_devices = connection.execute(counts).one()
    if total:
        count_arrivals(connection, now_s, imported=from_devices - total, from_devices=-from_devices)
    if connection.scalar(select(func.count()).where(tags.c.user_id == user_id)):
        facts.note_items_changed(connection)
    name = select(users.c.name).where(users.c.id == user_id).scalar_subquery()
    connection.execute(delete(trust_requests).where(trust_requests.c.asked == name))
    owned: Sequence[tuple[Column[object], Sequence[object]]] = ((devices.c.id, own_devices), (users.c.id, [user_id]))
    for table in reversed(schema.metadata.sorted_tables):
        for column in table.c:
            for key, values in owned:
                if values and (column.references(key) or f"{key.table.name[:-1]}_id" == column.name):
                    connection.execute(delete(table).where(column.in_(values)))
    connection.execute(delete(users).where(users.c.id == user_id))
    note_withdrawal(connection)


def note_withdrawal(connection: Connection) -> None:
    """From now on every model that was trained before counts as holding what it must not."""
    facts.set_fact(connection, facts.WITHDRAWALS, secrets.token_hex(8))


def _blank_private_items(connection: Connection, user_id: int) -> None:
    """An item that only this person's device has named, such as an app, tells of them. Its index has to stay."""
    own = select(events.c.item_id).where(events.c.user_id == user_id)
    named = items.c.withheld, items.c.id.in_(own)
    if not connection.scalar(select(func.count()).where(*named)):  # Finding the others' items reads every event.
        return
    others = select(events.c.item_id).where(events.c.user_id.is_distinct_from(user_id))
    blank = literal(f"erased:{secrets.token_hex(4)}:") + cast(items.c.id, Text)
    emptied = {column.name: None for column in items.c if column.nullable}
    blanking = update(items).values(name=blank, hidden=True, withheld=False, **emptied)
    # PostgreSQL is slow at NOT IN over many rows.
    private = select(items.c.id).where(*named).correlate(None).except_(others)
    connection.execute(blanking.where(items.c.id.in_(private)))
    facts.note_items_changed(connection)
