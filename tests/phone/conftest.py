import pytest
from playwright.sync_api import sync_playwright

from tests.support.phone import import_town
from tests.support.server_cli import Operator


@pytest.fixture(scope="session")
def town_server(tmp_path_factory):
    server = Operator(tmp_path_factory.mktemp("town") / "server")
    import_town(server)
    yield server.start()
    server.kill()


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium
