import pytest

from tests.support.cafes import import_and_train
from tests.support.fleet import Server
from tests.support.page import PageAgent


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    """A running server with a release, one of whose titles is markup."""
    server = import_and_train(Server(tmp_path_factory.mktemp("touch") / "server"))
    items = server.folder.parent / "more.csv"
    items.write_text("item,title,category,lat,lon\nodd/%1,<img src=x onerror=alert(1)> zebra,museum,60.2,24.94\n")
    server("import", "items", items)
    server("train", "--repeats")
    yield server.start()
    server.kill()


@pytest.fixture
def device(town, tmp_path):
    """Starts an agent: joined as a person or, with None, a kiosk, or else only given what `pack` wrote."""
    agents = []

    def start(user, *, joined=True):
        agents.append(agent := PageAgent(tmp_path / f"agent-{len(agents)}"))
        if joined:
            agent.join(town, user)("sync")
        else:
            town("pack", *(["--user", user] if user else ["--kiosk"]), tmp_path / "release.pack")
            agent("install", tmp_path / "release.pack")
        return agent.start()

    yield start
    for agent in agents:
        agent.kill()
