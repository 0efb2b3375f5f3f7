"""Reading what waits in the outbox."""

import json
import math

from pocketrec_agent.store.database import Database
from pocketrec_shared.sync.events import Json


def queued_count(database: Database) -> int:
    return int(database.rows("SELECT count(*) FROM outbox WHERE seq > ?", database.get("acknowledged", 0))[0][0])


def queued_events(database: Database, limit: int = -1, max_body_bytes: float = math.inf) -> list[Json]:
    """The events that are not acknowledged, oldest first, exactly as they travel."""
    events: list[Json] = []
    query = "SELECT seq, time_s, json(body) FROM outbox WHERE seq > ? ORDER BY seq LIMIT ?"
    for seq, time_s, body in database.rows(query, database.get("acknowledged", 0), limit):
        if (max_body_bytes := max_body_bytes - len(body)) < 0 and events:
            break
        events.append({"seq": seq, "time": time_s} | json.loads(body))
    return events
