"""Moving an install from SQLite to PostgreSQL."""

import json
import re
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from pocketrec_server.fleet.address import is_serving, serve_lock
from pocketrec_server.jobs.turns import LANES
from pocketrec_server.settings import FILE as SETTINGS_FILE
from pocketrec_server.settings import Settings
from pocketrec_server.store import copies, database
from pocketrec_server.store.database import Store
from pocketrec_server.store.locks import named_lock
from pocketrec_shared.errors import PocketRecError
from pocketrec_shared.files import write_atomically

#: What the SQLite file is called afterwards, so that nothing goes on using it.
SET_ASIDE = f"{database.FILE}.moved"


class MoveError(PocketRecError):
    """Nothing was moved."""


def move_to_postgresql(settings: Settings, url: str) -> int:
    """Gives the number of rows. The settings change only once all of them are committed there."""
    old = settings.data_dir / database.FILE
    if settings.database_url:
        raise MoveError("the setting database_url is set already: only the data folder's own database can be moved")
    if not old.exists():
        raise MoveError(f"there is no database in {settings.data_dir}: for a new install, set database_url")
    if not database.is_postgresql(url):
        raise MoveError("give a URL such as postgresql://pocketrec@db.example.org/pocketrec")
    if is_serving(settings.data_dir):
        raise MoveError("the server is running: stop it first. Devices keep their events meanwhile")
    with ExitStack() as held:
        held.enter_context(serve_lock(settings.data_dir))
        for lane in LANES:
            held.enter_context(named_lock(settings, lane)).take(wait=True)
        source = held.enter_context(Store(settings))
        target = held.enter_context(Store(replace(settings, database_url=url)))
        with source.write() as frozen, target.write() as connection:  # No other command can write meanwhile.
            if copies.row_count(connection):
                raise MoveError("that database holds PocketRec's data already: give a new, empty one")
            copies.fill_postgresql(connection, frozen)
            rows = copies.row_count(connection)
        _set_database_url(settings.data_dir / SETTINGS_FILE, url)
        source.clear_log()
    old.rename(old.with_name(SET_ASIDE))
    return rows


def _set_database_url(path: Path, url: str) -> None:
    """The operator's other lines stay as they are."""
    others = re.sub(r"(?m)^[ \t]*database_url\b.*\n?", "", path.read_text("utf-8-sig") if path.exists() else "")
    write_atomically(path, f"database_url = {json.dumps(url, ensure_ascii=False)}\n{others}".encode())
