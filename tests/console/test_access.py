"""Deny by default. A new route of any application is walked too, and must be named here to be let through."""

import base64
import re

import pytest

from pocketrec_agent import Recommender
from pocketrec_agent.settings import load_settings
from pocketrec_agent.web.app import create_app as create_agent_app
from pocketrec_server.fleet import phones
from pocketrec_server.fleet.authority import Authority
from pocketrec_server.owntracks.setup import add_tracker
from pocketrec_server.web.api.app import create_api
from pocketrec_server.web.device_api import create_device_app
from pocketrec_server.web.phone.app import create_phone_app
from pocketrec_server.web.serving import CLIENT
from tests.support.console import secret_on

OPEN = {
    "console": {"access.login", "health.healthz", "static"},
    "api": set(),
    "phone": {"files.file", "joining.join"},
    "devices": {"authority_certificate", "enrolment"},
    "agent": {"index", "static", "touch_file"},
}
FOR_READERS = {"access.login", "access.logout", "administration.reset"}


def routes(app):
    """Each endpoint, with each of its methods and an address that reaches it."""

    def example(variable):
        choice = re.match(r"<any\((\w+)", variable[0])
        return choice[1] if choice else "0" * 32 if "length=32" in variable[0] else "1"

    for rule in app.url_map.iter_rules():
        for method in rule.methods - {"HEAD", "OPTIONS"}:
            path = re.sub("<.*?>", example, rule.rule)
            assert app.url_map.bind("").match(path, method)[0] == rule.endpoint
            yield rule.endpoint, method, path


def admitted(app, **credentials):
    """The endpoints that answer with anything but a refusal."""
    answers = (
        (endpoint, app.test_client().open(path, method=method, **credentials)) for endpoint, method, path in routes(app)
    )
    return {name for name, answer in answers if answer.status_code not in (401, 403) and answer.location != "/login"}


@pytest.fixture
def apps(stranger, tmp_path):
    store = stranger.store
    return {
        "console": stranger.app,
        "api": create_api(store),
        "phone": create_phone_app(store),
        "devices": create_device_app(store, Authority(stranger.server.folder)),
        "agent": create_agent_app(load_settings(tmp_path / "agent", {}), 80, Recommender(tmp_path / "agent")),
    }


def test_every_route_without_credentials(apps):
    assert {name: admitted(app) for name, app in apps.items()} == OPEN


def test_every_route_with_the_credentials_of_a_device(apps, stranger):
    store, token = stranger.store, "a" * 64
    with store.write() as connection:
        phones.set_public_url(connection, "rec.example")
    phone = phones.join(store, phones.invite_phone(store, "ann", None, 2**40).code, token, 0)
    tracker = add_tracker(store, "ann", None, 0)
    stranger.server.rows("INSERT INTO devices (id, certificate, enrolled_s) VALUES ('pi', 'PEM', 0)")
    basic = base64.b64encode(f"{tracker.device}:{tracker.password}".encode()).decode()
    own_routes = [
        ({"environ_overrides": {CLIENT: "pi"}}, "devices", ""),
        ({"headers": {"Authorization": f"Basic {basic}"}}, "phone", "owntracks."),
        ({"headers": {"Authorization": f"Bearer {phone.id}.{token}"}}, "phone", "joined."),
    ]
    for credentials, own_app, prefix in own_routes:
        for name in sorted(apps, key=lambda name: name == own_app):  # Its own last, for one of them revokes it.
            gained = admitted(apps[name], **credentials) - OPEN[name]
            assert bool(gained) == (name == own_app) and all(endpoint.startswith(prefix) for endpoint in gained)


def test_every_change_needs_the_token_of_its_form(admin):
    changes = [path for _, method, path in routes(admin.app) if method != "GET"]
    assert {admin.client.post(path, data={"csrf": "guessé"}).status_code for path in changes} == {400}


def test_a_reader_sees_every_page_and_changes_nothing(admin):
    password = secret_on(admin.post("/settings/accounts", name="guest", role="read"))
    admin.client = admin.app.test_client()
    admin.log_in(password, "guest")
    for endpoint, method, path in routes(admin.app):
        if method == "GET":
            assert admin.get(path).status_code in ((404,) if re.search(r"\d", path) else (200, 302)), path
        elif endpoint not in FOR_READERS:
            assert admin.post(path).status_code == 403, path


def test_an_empty_or_odd_form_gets_an_answer_and_no_crash(admin):
    admin.server.load("events", "user,item\nann,a\nann,b\n")
    admin.server.rows("INSERT INTO devices (id, enrolled_s) VALUES ('1', 0)")
    names = ("name", "kind", "model", "share", "days", "at", "first", "change", "when", "timezone", "from_s", "role")
    for endpoint, method, path in routes(admin.app):
        for value in ("", "nan", "-1e999", "é" * 5000, "\0") if endpoint not in FOR_READERS else ():
            odd = dict.fromkeys((*names, "page", "q", "by", "only", "state"), value)
            answer = admin.get(path, **odd) if method == "GET" else admin.post(path, **odd)
            assert answer.status_code < 500, (path, value)
