"""When the catalogue has to be built again."""

from pocketrec_server.store import facts
from pocketrec_server.store.database import Connection
from pocketrec_server.store.releases import current_release

#: Opening hours are expanded for 90 days, so a device that syncs has at least 83 of them ahead.
_WEEK_S = 7 * 86_400


def catalogue_stamp(connection: Connection, now_s: int) -> str:
    """It changes with the items, and once a week."""
    return f"{facts.fact(connection, facts.ITEMS_VERSION)}/{now_s // _WEEK_S}"


def catalogue_is_stale(connection: Connection, now_s: int) -> bool:
    if current_release(connection) is None:
        return False
    return facts.fact(connection, facts.CATALOGUE_STAMP) != catalogue_stamp(connection, now_s)
