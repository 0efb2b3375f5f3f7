from contextlib import ExitStack, closing

import pytest

from tests.support.fleet import Agent, Relay, Server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    running = Server(tmp_path_factory.mktemp("fleet") / "server")
    try:
        yield running.start()
    finally:
        running.kill()


@pytest.fixture
def new_agent(tmp_path):
    agents = []

    def make():
        agents.append(Agent(tmp_path / f"agent{len(agents)}"))
        return agents[-1]

    yield make
    for agent in agents:
        agent.kill()


@pytest.fixture
def relay_to():
    with ExitStack() as stack:
        yield lambda port: stack.enter_context(closing(Relay(port)))
