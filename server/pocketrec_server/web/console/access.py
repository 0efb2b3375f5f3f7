"""Logging in and out, and the check that every request passes first."""

import hashlib
import hmac
import secrets
from collections.abc import Callable
from typing import Any, TypeVar

from flask import Blueprint, abort, current_app, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from pocketrec_server.accounts import ADMIN, is_password
from pocketrec_server.store.accounts import end_logins, login_epoch, password_hash
from pocketrec_server.web.console.attempts import WINDOW_S
from pocketrec_server.web.console.services import services
from pocketrec_shared.context import normal

View = TypeVar("View", bound=Callable[..., Any])
_SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
_public_views: set[Callable[..., Any]] = set()

blueprint = Blueprint("access", __name__)


def public(view: View) -> View:
    """Lets a view be reached without a login."""
    _public_views.add(view)
    return view


def fingerprint(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


@blueprint.app_template_global()
def csrf_token() -> str:
    return str(session.setdefault("csrf", secrets.token_urlsafe(32)))


@blueprint.before_app_request
def guard() -> ResponseReturnValue | None:
    if request.endpoint == "static":
        return None
    if name := session.get("account"):
        with services().store.read() as connection:
            g.account = name if login_epoch(connection, name) == session["epoch"] else None
    if not g.get("account") and current_app.view_functions.get(request.endpoint or "") not in _public_views:
        return redirect(url_for("access.login")) if request.method in _SAFE_METHODS else abort(403, "Log in first.")
    sent = request.form.get("csrf", "")
    if request.method not in _SAFE_METHODS and not hmac.compare_digest(sent.encode(), csrf_token().encode()):
        abort(400, "This form is out of date, or came from another site. Load the page again.")
    return None


@blueprint.route("/login", methods=["GET", "POST"])
@public
def login() -> ResponseReturnValue:
    if request.method != "POST":
        return redirect(url_for("overview.page")) if g.get("account") else render_template("login.html", name=ADMIN)
    name, address = normal(request.form.get("username", ADMIN)), request.remote_addr or ""
    if not services().logins.admit(address, services().clock()):
        problem = "Too many attempts. Wait a minute, and try again."
        return render_template("login.html", name=name, problem=problem), 429, {"Retry-After": str(WINDOW_S)}
    with services().store.read() as connection:
        hashed, epoch = password_hash(connection, name), login_epoch(connection, name)
    if hashed is None or not is_password(request.form.get("password", "").strip(), hashed):
        return render_template("login.html", name=name, problem="The name or the password is wrong."), 403
    services().logins.forgive(address)
    session.clear()
    session.update(account=name, epoch=epoch)
    session.permanent = True
    return redirect(url_for("overview.page"), 303)


@blueprint.post("/logout")
def logout() -> ResponseReturnValue:
    """Ends the account's logins in every browser, so that a copy of the cookie is worth nothing."""
    with services().store.write() as connection:
        end_logins(connection, g.account)
    session.clear()
    return redirect(url_for("access.login"), 303)
