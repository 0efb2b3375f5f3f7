"""Accounts, API tokens, the log of admin actions, retention and backup."""

import tempfile
import time
from functools import partial
from pathlib import Path

from flask import Blueprint, abort, g, render_template, send_file, session
from flask.typing import ResponseReturnValue

from pocketrec_server.accounts import ADMIN, AccountError, add_account, new_password
from pocketrec_server.api_tokens import create_token
from pocketrec_server.rights.backup import write_backup
from pocketrec_server.rights.retention import MAX_DAYS, retention_days, set_retention_days
from pocketrec_server.store import accounts, actions, tokens
from pocketrec_server.web.console.access import for_readers
from pocketrec_server.web.console.forms import done, field, found, number, paged, record
from pocketrec_server.web.console.services import services
from pocketrec_shared.context import normal

blueprint = Blueprint("administration", __name__, url_prefix="/settings")


@blueprint.get("")
def page() -> str:
    days = retention_days(services().store)
    with services().store.read() as connection:
        listed = {"accounts": accounts.all_accounts(connection), "tokens": tokens.all_tokens(connection)}
    return render_template("settings.html", retention_days=days, first_admin=ADMIN, **listed)


@blueprint.get("/log")
def log() -> str:
    with services().store.read() as connection:
        return render_template("log.html", actions=paged(partial(actions.logged_actions, connection)))


@blueprint.post("/accounts")
def add() -> str:
    name, read_only = normal(field("name")), field("role") != "admin"
    with services().store.write() as connection:
        password = add_account(connection, name, read_only=read_only)
    record(f"Added the {'read-only' if read_only else 'admin'} account {name}")
    return _secret(f"The password of {name}", password)


@blueprint.post("/accounts/password")
@for_readers
def reset() -> str:
    """Anybody may ask for their own, and stays logged in here."""
    name, own = normal(field("name")), normal(field("name")) == g.account.name
    if not (own or g.admin):
        abort(403, "This account can change only its own password.")
    with services().store.write() as connection:
        password = new_password(connection, name)
        if own:
            session["epoch"] = found(accounts.find_account(connection, name), "account").login_epoch
    record(f"Made a new password for {name}")
    return _secret(f"The new password of {name}", password)


@blueprint.post("/accounts/remove")
def remove() -> ResponseReturnValue:
    if field("name") in (ADMIN, g.account.name):
        raise AccountError(f"neither {ADMIN} nor your own account can be removed")
    with services().store.write() as connection:
        accounts.remove_account(connection, found(accounts.find_account(connection, field("name")), "account").name)
    return done(f"Removed the account {field('name')}")


@blueprint.post("/tokens")
def add_token() -> str:
    with services().store.write() as connection:
        secret = create_token(connection, field("name"), "admin" if field("role") == "admin" else "read", g.now_s)
    record(f"Made the API token {field('name')}")
    return _secret(f"The API token {field('name')}", secret)


@blueprint.post("/tokens/remove")
def remove_token() -> ResponseReturnValue:
    with services().store.write() as connection:
        tokens.remove_token(connection, field("name"))
    return done(f"Removed the API token {field('name')}")


@blueprint.post("/retention")
def retention() -> ResponseReturnValue:
    days = int(number("days", "the number of days", 1, MAX_DAYS) or abort(400))
    set_retention_days(services().store, days)
    return done(f"Set raw context to expire after {days} days")


@blueprint.post("/backup")
def backup() -> ResponseReturnValue:
    with tempfile.TemporaryDirectory(dir=services().settings.data_dir, ignore_cleanup_errors=True) as folder:
        path = Path(folder, time.strftime("pocketrec-%Y-%m-%d.zip", time.gmtime(g.now_s)))
        write_backup(services().store, path, g.now_s)
        record("Downloaded a backup")
        return send_file(path.open("rb"), as_attachment=True, download_name=path.name)


def _secret(heading: str, secret: str) -> str:
    return render_template("secret.html", heading=heading, secret=secret)
