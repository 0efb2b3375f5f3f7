"""Logging in and out, and the check that every request passes first."""

import hmac
import secrets
from collections.abc import Callable
from typing import Any

from flask import Blueprint, abort, current_app, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from pocketrec_server.accounts import ADMIN, is_password
from pocketrec_server.store.accounts import end_logins, find_account
from pocketrec_server.web.console.attempts import WINDOW_S
from pocketrec_server.web.console.forms import record
from pocketrec_server.web.console.services import services
from pocketrec_shared.context import normal

MAX_UPLOAD_BYTES = 256 << 20
_SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
_public_views: set[object] = set()
_views_for_readers: set[object] = set()
_upload_views: set[object] = set()

blueprint = Blueprint("access", __name__)


def public[View: Callable[..., Any]](view: View) -> View:
    """Lets a view be reached without a login."""
    _public_views.add(view)
    return for_readers(view)


def for_readers[View: Callable[..., Any]](view: View) -> View:
    """Lets a read-only account post to a view."""
    _views_for_readers.add(view)
    return view


def takes_a_file[View: Callable[..., Any]](view: View) -> View:
    _upload_views.add(view)
    return view


@blueprint.app_template_global()
def csrf_token() -> str:
    return str(session.setdefault("csrf", secrets.token_urlsafe(32)))


@blueprint.before_app_request
def guard() -> ResponseReturnValue | None:
    if request.endpoint == "static":
        return None
    view = current_app.view_functions.get(request.endpoint or "")
    g.account, g.now_s = None, services().now_s()
    if name := session.get("account"):
        with services().store.read() as connection:
            account = find_account(connection, name)
        g.account = account if account and account.login_epoch == session["epoch"] else None
    g.admin = bool(g.account and not g.account.read_only)
    if not g.account and view not in _public_views:
        return redirect(url_for("access.login")) if request.method in _SAFE_METHODS else abort(403, "Log in first.")
    if request.method not in _SAFE_METHODS:
        if not g.admin and view not in _views_for_readers:
            abort(403, "This account can look, but not change anything.")
        if view in _upload_views:
            request.max_content_length = MAX_UPLOAD_BYTES
        if not hmac.compare_digest(request.form.get("csrf", "").encode(), csrf_token().encode()):
            abort(400, "This form is out of date, or came from another site. Load the page again.")
    if any("\0" in value for value in (request.path, *request.values.values())):
        abort(400, "Text cannot hold a NUL character.")
    return None


@blueprint.route("/login", methods=["GET", "POST"])
@public
def login() -> ResponseReturnValue:
    if request.method != "POST":
        return redirect(url_for("overview.page")) if g.account else render_template("login.html", name=ADMIN)
    name, address = normal(request.form.get("username", ADMIN)), request.remote_addr or ""
    if not services().logins.admit(address, services().clock()):
        problem = "Too many attempts. Wait a minute, and try again."
        return render_template("login.html", name=name, problem=problem), 429, {"Retry-After": str(WINDOW_S)}
    with services().store.read() as connection:
        account = find_account(connection, name)
    if not is_password(request.form.get("password", "").strip(), account) or account is None:
        return render_template("login.html", name=name, problem="The name or the password is wrong."), 403
    # A reader could otherwise guess at another account for ever, by logging in between guesses.
    if not account.read_only:
        services().logins.forgive(address)
    session.clear()
    session.update(account=name, epoch=account.login_epoch)
    session.permanent = True
    g.account = account
    record("Logged in")
    return redirect(url_for("overview.page"), 303)


@blueprint.post("/logout")
@for_readers
def logout() -> ResponseReturnValue:
    """Ends the account's logins in every browser, so that a copy of the cookie is worth nothing."""
    with services().store.write() as connection:
        end_logins(connection, g.account.name)
    session.clear()
    return redirect(url_for("access.login"), 303)
