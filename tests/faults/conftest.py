import pytest

from pocketrec_server.store.policy import Policy, set_policy
from tests.support.cafes import import_and_train
from tests.support.server_cli import Operator
from tests.sync.conftest import new_agent, relay_to  # noqa: F401


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Running, with a release. It trains only when a test tells it to."""
    running = import_and_train(Operator(tmp_path_factory.mktemp("faults") / "server"))
    with running.store() as store, store.write() as connection:
        set_policy(connection, Policy(automatic=False))
    try:
        yield running.start()
    finally:
        running.kill()


@pytest.fixture
def agent(server, new_agent):  # noqa: F811
    """Joined, with the release."""
    joined = new_agent().join(server, "u1")
    joined("sync")
    return joined
