"""How often items were on the screen. The counts add up here, and go to the outbox together."""

from collections import Counter
from collections.abc import Iterable

from pocketrec_agent.clock import Stamp
from pocketrec_agent.store.outbox import Outbox
from pocketrec_shared.sync.events import MAX_SHOWN_ITEMS, MAX_TIMES_SHOWN, shown_body

_STATE = "shown"
#: An event has to fit a packet, however long the ids are.
_MAX_ID_CHARS = 8000


def count_shown(outbox: Outbox, items: Iterable[str]) -> None:
    with outbox.database.write_promptly():
        counts = Counter(outbox.database.get(_STATE) or {})
        for item in items:
            if item not in counts and (len(counts) >= MAX_SHOWN_ITEMS or sum(map(len, counts)) > _MAX_ID_CHARS):
                outbox.add([(Stamp.now(), shown_body(counts))])
                counts.clear()
            counts[item] = min(counts[item] + 1, MAX_TIMES_SHOWN)
        outbox.database.set(_STATE, counts)


def queue_shown(outbox: Outbox) -> None:
    with outbox.database.write():
        if counts := outbox.database.get(_STATE):
            outbox.add([(Stamp.now(), shown_body(counts))])
            outbox.database.set(_STATE, {})
