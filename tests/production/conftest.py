from contextlib import closing

import pytest

from tests.support.engines import Postgres


@pytest.fixture(scope="module")
def postgres():
    with closing(Postgres().start()) as cluster:
        yield cluster
