"""Fixtures for the whole suite."""

import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=50,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
# Hypothesis also draws on the literals of whichever modules are loaded, so its examples would vary with test order.
# It has no setting for that, which is why pyproject.toml pins its version.
providers._get_local_constants = lambda: providers._local_constants

# Agents that tests start watch the tests' own processes, and nothing else on the machine.
os.environ["POCKETREC_AGENT_SENSING_APPS_UNDER_PID"] = str(os.getpid())


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, which is no part of the project."""
    folder = Path(os.environ.get("POCKETREC_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the public data sets are absent: set POCKETREC_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def program():
    """Finds a program that a test needs. Without it the test skips, or fails in CI."""

    def find(name):
        path = shutil.which(name) or shutil.which(name, path="/usr/sbin")
        if path is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return path

    return find
