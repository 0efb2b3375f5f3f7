"""What every writer of events shares."""

import json
from collections.abc import Mapping

from sqlalchemy import func, select

from pocketrec_server.store import schema
from pocketrec_server.store.bulk import add_counts
from pocketrec_server.store.database import Connection
from pocketrec_shared.context import full_context

DAY_S = 86_400


def encode_context(context: Mapping[str, str]) -> str | None:
    """The one text of a context: equal contexts are equal strings, and an empty one is None."""
    stated = full_context(context, None, 0)
    return json.dumps(stated, sort_keys=True, separators=(",", ":"), ensure_ascii=False) if stated else None


def count_arrivals(connection: Connection, now_s: int, *, imported: int = 0, from_devices: int = 0) -> None:
    """Call it in the transaction that adds the events, with the number of rows that were really new."""
    add_counts(
        connection, schema.arrivals, {"day": [now_s // DAY_S], "imported": [imported], "from_devices": [from_devices]}
    )


def last_event_id(connection: Connection) -> int:
    return connection.scalar(select(func.max(schema.events.c.id))) or 0


def events_after(connection: Connection, event_id: int) -> int:
    return connection.execute(select(func.count()).where(schema.events.c.id > event_id)).scalar_one()


def has_items(connection: Connection) -> bool:
    """Whether there is anything that a list could offer."""
    return connection.scalar(select(schema.items.c.id).where(~schema.items.c.withheld).limit(1)) is not None
