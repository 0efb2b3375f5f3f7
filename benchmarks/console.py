"""How long the console's first page takes with many synthetic events and devices.

Run from the checkout: python -m benchmarks.console [EVENTS]
"""

import json
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.importing import seconds, write_events
from pocketrec_server.accounts import first_password
from pocketrec_server.web.console import create_app
from tests.support.cafes import import_and_train
from tests.support.server_cli import Operator

DEVICES = 5000


def main(folder, events):
    server = import_and_train(Operator(folder / "server"))
    write_events(folder / "many.csv", events)
    server("import", "events", folder / "many.csv")
    server.rows(
        "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?) "
        "INSERT INTO devices (id, certificate, enrolled_s, last_seen_s, status) SELECT i, ?, 0, ? - i, ? FROM n",
        *(DEVICES, "x" * 700, int(time.time()), json.dumps({"padding": "x" * 500})),
    )
    with server.store() as store:
        client = create_app(store).test_client()
        token = re.search(r'name="csrf" value="(.+?)"', client.get("/login").text)[1]
        client.post("/login", data={"csrf": token, "password": first_password(store)})
        assert f"{DEVICES:,}" in client.get("/").text
        page_ms = 1000 * statistics.median(seconds(client.get, "/") for _ in range(21))
    print(f"overview, {events:,} events and {DEVICES:,} devices: {page_ms:.0f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if len(sys.argv) > 1 else 5_000_000)
