"""Inviting an agent, a phone or an OwnTracks app. Each secret is shown once."""

import segno
from flask import Blueprint, g, render_template, request
from flask.typing import ResponseReturnValue

from pocketrec_server.fleet import enrolment, phones
from pocketrec_server.fleet.address import Address, is_host
from pocketrec_server.fleet.authority import Authority
from pocketrec_server.owntracks.setup import add_tracker
from pocketrec_server.store.directory import first_names
from pocketrec_server.store.events import DAY_S
from pocketrec_server.web.console.forms import FormError, field, number, record
from pocketrec_server.web.console.services import services
from pocketrec_shared.errors import PocketRecError
from pocketrec_shared.sync.events import MAX_ITEM_CHARS, MAX_VALUE_CHARS, text

_KINDS = {"kiosk": "a kiosk", "agent": "a person's agent", "phone": "a phone", "owntracks": "an OwnTracks app"}
_SUGGESTED = 200

blueprint = Blueprint("invitations", __name__, url_prefix="/invite")


@blueprint.get("")
def page(problem: str | None = None) -> str:
    with services().store.read() as connection:
        names, app_url = first_names(connection, _SUGGESTED), phones.app_url(connection)
    host = Address.last_known(services().settings).host_for_devices()
    return render_template("invite.html", names=names, app_url=app_url, host=host, problem=problem)


@blueprint.post("")
def invite() -> ResponseReturnValue:
    kind = field("kind")
    try:
        if kind not in _KINDS or (kind != "kiosk" and not field("user")):
            raise FormError("say whose device it is")
        user = None if kind == "kiosk" else text(field("user"), "the person's id", MAX_ITEM_CHARS)
        name = text(field("name"), "the name", MAX_VALUE_CHARS) if field("name") else None
        days = int(number("days", "the number of days", 1, 3650) or 7)
        until_s = g.now_s + days * DAY_S
        shown = _for_agent(user, name, until_s) if user is None or kind == "agent" else _for_app(user, name, until_s)
    except PocketRecError as error:
        return page(str(error)), 400
    record(f"Invited {_KINDS[kind]}")
    picture = segno.make(shown["scanned"], micro=False).svg_data_uri(light="#fff", omitsize=True)
    return render_template("invited.html", kind=kind, name=name, days=days, picture=picture, **shown)


def _for_agent(user: str | None, name: str | None, until_s: int) -> dict[str, str]:
    settings = services().settings
    own = Address.last_known(settings)
    if not is_host(host := field("host") or own.host_for_devices()):
        raise FormError("give the server's name or address alone, with no scheme or port")
    address = host, own.device_port, own.mqtt_port
    token = enrolment.invite(services().store, Authority(settings.data_dir), address, user, name, until_s)
    return {"scanned": token.encode(), "host": host}


def _for_app(user: str, name: str | None, until_s: int) -> dict[str, str]:
    store = services().store
    with store.write() as connection:
        before = phones.app_url(connection)
        if field("public_url"):
            phones.set_public_url(connection, field("public_url"))
        if (app_url := phones.app_url(connection)) is None:
            raise FormError("give the public address by which phones reach this server")
    if app_url != before:
        record(f"Set the phones' address to {app_url}")
    if request.form["kind"] == "owntracks":
        return {"scanned": add_tracker(store, user, name, g.now_s).link}
    invitation = phones.invite_phone(store, user, name, until_s)
    return {"scanned": invitation.link or app_url, "code": invitation.code, "app_url": app_url}
