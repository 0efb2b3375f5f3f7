import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.support.phone import import_town
from tests.support.server_cli import Operator


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    server = Operator(tmp_path_factory.mktemp("town") / "server")
    import_town(server)
    return server.folder


@pytest.fixture(scope="module")
def town_server(town, tmp_path_factory):
    """A copy for each module, since an erasure in one would have the server train under the next."""
    server = Operator(shutil.copytree(town, tmp_path_factory.mktemp("town") / "server"))
    yield server.start()
    server.kill()


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium
