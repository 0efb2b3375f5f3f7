import shutil

import pytest

from tests.support.cafes import import_and_train
from tests.support.fleet import Agent
from tests.support.server_cli import Operator


@pytest.fixture(scope="package")
def trained(tmp_path_factory):
    """A data folder with a release, in which u0 trusts u1."""
    server = Operator(tmp_path_factory.mktemp("trained") / "server")
    server.load("trust", "user,trusted\nu0,u1")
    return import_and_train(server).folder


@pytest.fixture
def server(trained, tmp_path):
    """Not started."""
    copy = Operator(shutil.copytree(trained, tmp_path / "server"))
    yield copy
    copy.kill()


@pytest.fixture
def agent_of(server, tmp_path):
    agents = []

    def join(user):
        agents.append(Agent(tmp_path / f"agent{len(agents)}"))
        return agents[-1].join(server, user)

    yield join
    for agent in agents:
        agent.kill()
