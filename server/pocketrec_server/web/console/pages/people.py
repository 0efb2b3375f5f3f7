"""People: their history, devices and trust, and their rights to their data."""

from functools import partial
from typing import Any

from flask import Blueprint, Response, g, render_template, url_for
from flask.typing import ResponseReturnValue

from pocketrec_server.rights.people import erase_person, export_person
from pocketrec_server.store import directory
from pocketrec_server.store.database import Connection
from pocketrec_server.summaries.keeper import Summary
from pocketrec_server.web.console.forms import FormError, done, field, found, paged, record
from pocketrec_server.web.console.services import services

_EDGES_SHOWN = 100
_INFLUENTIAL_SHOWN = 8
_HISTORY_ROWS = 20
_PERSON = "/<int(max=2147483647):number>"

blueprint = Blueprint("people", __name__, url_prefix="/people")


@blueprint.get("")
def page() -> str:
    with services().store.read() as connection:
        standing = _standing(connection)
        influential = standing.value.most_influential(_INFLUENTIAL_SHOWN) if standing.value else []
        return render_template(
            "people.html",
            people=paged(partial(directory.find_people, connection, field("q"))),
            standing=standing,
            influential=directory.people_numbered(connection, influential),
        )


@blueprint.get(_PERSON)
def person(number: int) -> str:
    with services().store.read() as connection:
        return render_template(
            "person.html",
            person=_person(connection, number),
            history=paged(partial(directory.history, connection, number), _HISTORY_ROWS),
            devices=directory.devices_of(connection, number),
            trusting=directory.trust_edges(connection, number, outgoing=True, limit=_EDGES_SHOWN),
            trusted_by=directory.trust_edges(connection, number, outgoing=False, limit=_EDGES_SHOWN),
            most_edges=_EDGES_SHOWN,
            standing=_standing(connection),
        )


@blueprint.post(f"{_PERSON}/export")
def export(number: int) -> Response:
    document = export_person(services().store, _name(number))
    record(f"Exported the data of person {number}")
    headers = {"Content-Disposition": f"attachment; filename=person-{number}.json"}
    return Response(document, mimetype="application/json", headers=headers)


@blueprint.post(f"{_PERSON}/erase")
def erase(number: int) -> ResponseReturnValue:
    if field("name") != (name := _name(number)):
        raise FormError("that is not this person's id, so nothing was erased")
    erase_person(services().store, name, g.now_s)
    services().summaries.forget()
    return done(f"Erased person {number}", url_for(".page"))


def _person(connection: Connection, number: int) -> Any:
    return found(next(iter(directory.people_numbered(connection, [number])), None), "person")


def _name(number: int) -> str:
    with services().store.read() as connection:
        return str(_person(connection, number).name)


def _standing(connection: Connection) -> Summary:
    return services().summaries.latest(connection, "trust") if directory.has_trust(connection) else Summary()
