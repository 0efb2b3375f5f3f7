"""A pytest plugin that runs ordinary tests on PostgreSQL and Mosquitto: `pytest -p tests.support.on_engines ...`

Each data folder gets a database of its own, and each started server a broker. Tests marked `own_engines` are about
SQLite or the embedded broker themselves, and are left out.
"""

import re
from contextlib import closing

import pytest

from pocketrec_server.settings import FILE, Settings
from tests.support import engines
from tests.support.fleet import Server

_URL = re.compile(r'database_url = "(postgresql://test@.*/(\w+))"\n')


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if not item.get_closest_marker("own_engines")]


class _Databases(dict):
    def __init__(self, postgres):
        self._postgres = postgres

    def __missing__(self, folder):
        """A folder that was copied names the original's database, and gets a copy of it."""
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        stated = (folder / FILE).read_text() if (folder / FILE).exists() else ""
        original = _URL.search(stated)
        self[folder] = self._postgres.new_database(original[2] if original else "template1")
        (folder / FILE).write_text(f'database_url = "{self[folder]}"\n{_URL.sub("", stated)}')
        (folder / FILE).chmod(0o600)
        return self[folder]


@pytest.fixture(scope="session", autouse=True)
def _on_engines():
    with closing(engines.Postgres().start()) as postgres, pytest.MonkeyPatch.context() as patch:
        databases, brokers = _Databases(postgres), {}

        def wrap(owner, name):
            inner = getattr(owner, name)
            return lambda outer: patch.setattr(owner, name, lambda *args, **named: outer(inner, *args, **named))

        @wrap(Settings, "__init__")
        def _(inner, settings, *args, **named):
            inner(settings, *args, **named)
            if settings.data_dir.name != "copying":  # A backup holds an SQLite file, whatever it is of.
                object.__setattr__(settings, "database_url", databases[settings.data_dir])

        @wrap(Server, "command")
        def _(inner, server, *arguments):
            Settings(server.folder)
            return inner(server, *arguments, *(["--broker-host", "127.0.0.1"] if arguments[0] == "serve" else []))

        @wrap(Server, "start")
        def _(inner, server):
            if server not in brokers:
                brokers[server] = engines.Mosquitto(server.folder, server.mqtt_port).start()
            return inner(server)

        def end_broker_too(inner, server):
            status = inner(server)
            if server in brokers:
                brokers.pop(server).kill()
            return status

        for name in ("kill", "stop"):
            wrap(Server, name)(end_broker_too)
        patch.setattr(Server, "rows", lambda server, *query: engines.rows(databases[server.folder], *query))
        yield
        for broker in brokers.values():
            broker.kill()
