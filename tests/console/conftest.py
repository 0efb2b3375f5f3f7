import pytest

from tests.support.console import Visitor
from tests.support.server_cli import Operator


@pytest.fixture
def stranger(tmp_path):
    """Somebody at the console of an empty install, who knows the password but has not logged in."""
    server = Operator(tmp_path / "server")
    with server.store() as store:
        yield Visitor(server, store)


@pytest.fixture
def admin(stranger):
    assert stranger.log_in() == 303
    return stranger
