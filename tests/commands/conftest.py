import shutil

import pytest

from tests.support.cafes import import_and_train
from tests.support.server_cli import Operator


@pytest.fixture
def server(tmp_path):
    return Operator(tmp_path / "server")


@pytest.fixture(scope="session")
def trained_folder(tmp_path_factory):
    return import_and_train(Operator(tmp_path_factory.mktemp("trained") / "server")).folder


@pytest.fixture
def trained(trained_folder, tmp_path):
    return Operator(shutil.copytree(trained_folder, tmp_path / "server"))
