import pytest

from tests.support import world


@pytest.fixture(scope="session")
def town():
    return world.town()
