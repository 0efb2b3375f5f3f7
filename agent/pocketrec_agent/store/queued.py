"""Reading what waits in the outbox."""

import json
import math
from bisect import bisect_right
from itertools import accumulate

from pocketrec_agent.store.database import Database
from pocketrec_shared.sync.events import Json


def queued_count(database: Database) -> int:
    return int(database.rows("SELECT count(*) FROM outbox WHERE seq > ?", database.get("acknowledged", 0))[0][0])


def queued_events(database: Database, limit: int = -1, max_body_bytes: float = math.inf, after: int = 0) -> list[Json]:
    """The events that are not acknowledged and come `after` that number, oldest first, exactly as they travel."""
    query = "SELECT json_set(body, '$.seq', seq, '$.time', time_s) FROM outbox WHERE seq > ? ORDER BY seq LIMIT ?"
    texts = [text for (text,) in database.rows(query, max(after, database.get("acknowledged", 0)), limit)]
    fitting = max(1, bisect_right(list(accumulate(map(len, texts))), max_body_bytes))
    events: list[Json] = json.loads(f"[{','.join(texts[:fitting])}]")
    return events
