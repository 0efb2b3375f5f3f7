"""Schemathesis on the JSON API, in this process: requests drawn from its description, valid and not."""

import itertools
import os

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis import checks
from schemathesis.specs.openapi import checks as described
from werkzeug.exceptions import NotFound

from pocketrec_server.web.api.app import PREFIX, SECTIONS, create_api
from pocketrec_server.web.serving import mounted
from tests.support.cafes import import_and_train
from tests.support.server_cli import Operator

#: For each operation.
EXAMPLES = int(os.environ.get("POCKETREC_TEST_EXAMPLES", 150)) // 25
CHECKS = [
    checks.not_a_server_error,
    described.status_code_conformance,
    described.content_type_conformance,
    described.response_schema_conformance,
]


@pytest.fixture(scope="module")
def operator(tmp_path_factory):
    return import_and_train(Operator(tmp_path_factory.mktemp("api") / "server"))


@pytest.fixture(scope="module")
def admin(operator):
    return {"Authorization": f"Bearer {operator('tokens', 'create', 'fuzzer', '--admin').stdout.strip()}"}


@pytest.fixture(scope="module")
def description(operator, admin):
    seconds = itertools.count(1_800_000_000)  # So that the limit on the rate never answers in the API's place.
    with operator.store() as store:
        app = mounted(NotFound(), {PREFIX: create_api(store, lambda: next(seconds))})
        yield schemathesis.openapi.from_wsgi(f"{PREFIX}/v1/openapi.json", app, headers=admin)


@pytest.mark.parametrize("mode", list(schemathesis.GenerationMode), ids=lambda mode: mode.value)
@pytest.mark.parametrize("section", SECTIONS, ids=lambda section: section.tag)
def test_every_answer_is_one_that_the_description_promises(description, admin, section, mode):
    operations = [found.ok() for found in description.include(tag=section.tag).get_all_operations()]
    assert len(operations) == len(section.declared)

    @given(st.one_of(operation.as_strategy(mode) for operation in operations))
    @settings(max_examples=EXAMPLES * len(operations), suppress_health_check=list(HealthCheck))
    def check(case):
        case.call_and_validate(headers=admin, checks=CHECKS)

    check()
