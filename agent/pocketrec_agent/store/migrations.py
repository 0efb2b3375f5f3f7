"""The schema. A change is a new migration here, and a new `database.SCHEMA_VERSION`."""

import sqlite3
from pathlib import Path

import sqlite_utils

from pocketrec_agent.locks import lock

migrations = sqlite_utils.Migrations("pocketrec")


def migrate(connection: sqlite3.Connection, data_dir: Path) -> None:
    with lock(data_dir, "migrate"):
        connection.execute("PRAGMA journal_mode=WAL")
        migrations.apply(sqlite_utils.Database(connection, execute_plugins=False))


@migrations()
def first_schema(db: sqlite_utils.Database) -> None:
    # Single values, as JSON. `outbox` is the random id that, with a sequence number, names an event for ever.
    db.create_table("state", {"name": str, "value": str}, pk="name")
    db.execute("INSERT INTO state VALUES ('outbox', json_quote(lower(hex(randomblob(8)))))")
    # What may leave the device. Without AUTOINCREMENT, an emptied outbox would count from 1 again.
    db.execute(
        """CREATE TABLE outbox (
            seq INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, body TEXT NOT NULL,
            time_s INTEGER NOT NULL, boot TEXT, uptime_s REAL, acknowledged_s INTEGER
        )"""
    )
    db.execute("INSERT INTO sqlite_sequence VALUES ('outbox', 0)")
    # The person's own events with their exact context, which never leaves. `seq` is the outbox's copy, if there is
    # one, and `undo_seq` the event that took it back.
    db.create_table(
        "feedback",
        {"id": int, "item": str, "action": int, "rating": float, "moment": str}
        | {"time_s": int, "boot": str, "uptime_s": float, "recorded_s": float, "seq": int, "undo_seq": int},
        pk="id",
        not_null={"item", "action", "moment", "time_s", "recorded_s"},
    )
    db.execute("PRAGMA user_version = 1")
