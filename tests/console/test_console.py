"""Logging in, accounts, and what holds for every form."""

import pytest

from pocketrec_server.accounts import first_password
from pocketrec_server.web.console.attempts import MAX_PER_ADDRESS, WINDOW_S
from pocketrec_shared.errors import PocketRecError
from tests.support.console import Visitor, secret_on, words


def as_account(admin, name, role):
    password = secret_on(admin.post("/settings/accounts", name=name, role=role))
    admin.client = admin.app.test_client()
    assert admin.log_in(password, name) == 303


def test_the_password_is_kept_as_a_hash(stranger):
    assert first_password(stranger.store) is None
    assert stranger.password not in str(stranger.server.rows("SELECT * FROM accounts"))
    assert (stranger.log_in("wrong"), stranger.log_in(name="nobody"), stranger.log_in()) == (403, 403, 303)
    assert "What to do first" in stranger.get("/").text


def test_logins_are_limited(stranger):
    assert {stranger.log_in("wrong") for _ in range(MAX_PER_ADDRESS)} == {403}
    assert stranger.log_in() == 429
    stranger.now_s += WINDOW_S
    assert stranger.log_in() == 303


def test_a_reset_ends_logins_and_keeps_the_role(admin):
    as_account(admin, "Guest", "read")
    fresh = admin.server("reset-password", "guest").stdout.strip()
    assert admin.get("/").location == "/login"
    assert admin.log_in(fresh, "guest") == 303
    assert admin.post("/models/train").status_code == 403
    assert "no account" in admin.server("reset-password", "nobody", ok=False).output


def test_logging_out_spoils_a_copy_of_the_cookie(admin):
    name = admin.app.config["SESSION_COOKIE_NAME"]
    copy = admin.client.get_cookie(name).value
    admin.post("/logout")
    admin.client.set_cookie(name, copy)
    assert admin.get("/").location == "/login"


def test_a_removed_account_stays_out_when_its_name_returns(admin):
    own = admin.client
    as_account(admin, "kim", "read")
    removed, admin.client = admin.client, own
    assert "Removed the account kim" in admin.submit("/settings/accounts/remove", name="kim")
    admin.post("/settings/accounts", name="kim", role="admin")
    assert removed.get("/").location == "/login"
    assert "can be removed" in admin.submit("/settings/accounts/remove", name="admin")


def test_a_reader_changes_only_their_own_password(admin):
    as_account(admin, "guest", "read")
    assert admin.post("/settings/accounts/password", name="admin").status_code == 403
    assert secret_on(admin.post("/settings/accounts/password", name="guest"))
    assert admin.get("/").status_code == 200


def test_actions_are_logged_without_their_secrets(admin):
    token = secret_on(admin.post("/settings/tokens", name="till", role="read"))
    admin.post("/settings/retention", days="30")
    assert "under way" in [admin.submit("/models/train") for _ in range(2)][1]
    admin.post("/models/jobs/1/cancel")
    assert admin.server.rows("SELECT kind, state FROM jobs") == [("train", "cancelled")]
    assert admin.post("/settings/backup").data.startswith(b"PK")
    log = words(admin.get("/settings/log"))
    for action in ("Logged in", "API token till", "after 30 days", "Started training", "Cancelled job 1", "a backup"):
        assert action in log
    assert token not in log


def test_pictures_come_from_another_host_only_when_tiles_are_set(stranger):
    def policy(**settings):
        return Visitor(stranger.server, stranger.store, **settings).get("/login").headers["Content-Security-Policy"]

    assert "default-src 'none'" in policy() and "http" not in policy() and "unsafe" not in policy()
    assert "img-src 'self' data: https://*.tiles.example;" in policy(map_tiles="https://{s}.tiles.example/{z}/{x}/{y}")
    with pytest.raises(PocketRecError, match="map_tiles"):
        policy(map_tiles="https://tiles.example; script-src *")
