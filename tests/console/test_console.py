import re

import pytest

from pocketrec_server.accounts import first_password
from pocketrec_server.web.console import create_app
from pocketrec_server.web.console.attempts import MAX_PER_ADDRESS, WINDOW_S
from tests.support.server_cli import Operator

PUBLIC = {"/login", "/healthz", "/static/<path:filename>"}


class Browser:
    def __init__(self, server, store):
        self.server, self.now_s = server, 1_800_000_000
        self.password = first_password(store)
        self.app = create_app(store, lambda: self.now_s)
        self.client = self.app.test_client()

    def post(self, path, **form):
        token = re.search(r'name="csrf" value="(.+?)"', self.client.get("/login", follow_redirects=True).text)[1]
        return self.client.post(path, data={"csrf": token, **form})

    def log_in(self, password=None):
        return self.post("/login", username="admin", password=password or self.password).status_code


@pytest.fixture
def browser(tmp_path):
    server = Operator(tmp_path / "server")
    with server.store() as store:
        yield Browser(server, store)


def test_every_route_needs_a_login(browser):
    rules = [rule for rule in browser.app.url_map.iter_rules() if rule.rule not in PUBLIC]
    assert rules
    for rule in rules:
        if "POST" in rule.methods:
            assert browser.post(rule.rule).status_code == 403
        if "GET" in rule.methods:
            assert browser.client.get(rule.rule).location == "/login"
    health = browser.client.get("/healthz")
    assert health.json == {"status": "ok"}
    assert "default-src 'none'" in health.headers["Content-Security-Policy"]


def test_the_password_is_shown_once_and_kept_as_a_hash(browser):
    with browser.server.store() as store:
        assert first_password(store) is None
    assert browser.password not in str(browser.server.rows("SELECT * FROM accounts"))
    assert (browser.log_in("wrong"), browser.log_in()) == (403, 303)
    assert "What to do first" in browser.client.get("/").text


def test_a_form_needs_its_token(browser):
    assert browser.client.post("/login", data={"password": browser.password}).status_code == 400
    browser.log_in()
    assert browser.client.post("/train", data={"csrf": "guessé"}).status_code == 400
    assert browser.server.rows("SELECT * FROM jobs") == []


def test_logins_are_limited(browser):
    assert {browser.log_in("wrong") for _ in range(MAX_PER_ADDRESS)} == {403}
    assert browser.log_in() == 429
    browser.now_s += WINDOW_S
    assert browser.log_in() == 303


def test_a_reset_ends_logins(browser):
    browser.log_in()
    fresh = browser.server("reset-password").stdout.strip()
    assert browser.client.get("/").location == "/login"
    assert (browser.log_in(), browser.log_in(fresh)) == (403, 303)


def test_logging_out_spoils_a_copy_of_the_cookie(browser):
    browser.log_in()
    name = browser.app.config["SESSION_COOKIE_NAME"]
    copy = browser.client.get_cookie(name).value
    browser.post("/logout")
    browser.client.set_cookie(name, copy)
    assert browser.client.get("/").location == "/login"


def test_train_now_queues_one_job(browser):
    browser.log_in()
    assert [browser.post("/train").status_code for _ in range(2)] == [303, 303]
    assert browser.server.rows("SELECT kind, state FROM jobs") == [("train", "queued")]


@pytest.mark.parametrize("status", ['{"release_error": ["<i>"]}', '"odd"', None])
def test_what_devices_say_stays_text(browser, status):
    browser.server.load("events", "user,item\n" + "u,i\n" * 1234)
    browser.server.rows("INSERT INTO devices (id, name, enrolled_s, status) VALUES ('d', '<i>Hall', 0, ?)", status)
    browser.log_in()
    page = browser.client.get("/").text
    assert ("&lt;i&gt;Hall" in page, "<i>" in page, ">1,234<" in page) == (True, False, True)
