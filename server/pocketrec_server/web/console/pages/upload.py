"""Uploading a table: it waits in the data folder while the operator maps its columns and tries it."""

import secrets
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flask import Blueprint, abort, g, render_template, request, url_for
from flask.typing import ResponseReturnValue

from pocketrec_server.importing.options import ReadOptions
from pocketrec_server.rights import uploads
from pocketrec_server.web.console.access import takes_a_file
from pocketrec_server.web.console.forms import FormError, done, field
from pocketrec_server.web.console.services import services

if TYPE_CHECKING:
    from pocketrec_server.importing.trial import Trial

KINDS = ("items", "events", "trust", "tags")

blueprint = Blueprint("upload", __name__, url_prefix="/upload")


@blueprint.get("")
def page() -> str:
    return render_template("upload.html", kinds=KINDS)


@blueprint.post("")
@takes_a_file
def receive() -> ResponseReturnValue:
    file = request.files.get("file")
    if not file:
        raise FormError("choose a file")
    _folder().mkdir(mode=0o700, exist_ok=True)
    path = _folder() / secrets.token_hex(16)
    file.save(path)
    return _review(path, file.filename or "", _try(path, ReadOptions(), None))


@blueprint.post("/<string(length=32):token>")
def decide(token: str) -> ResponseReturnValue:
    from pocketrec_server.importing.importer import import_table

    path, filename = _folder() / token, field("filename")
    if not (token.isalnum() and path.is_file()):
        abort(404, "That upload was imported, has expired, or went with an erasure. Upload the file again.")
    options = ReadOptions(
        timezone=field("timezone") or None,
        encoding=field("encoding") or None,
        sheet=field("sheet") or None,
        date_order=_choice("date_order", ("dmy", "mdy")),
        decimal=_choice("decimal", ("point", "comma")),
    )
    # Another sheet or encoding has other columns.
    mapping = request.form.getlist("column") if field("mapped_for") == _reading() else None
    trial = _try(path, options, mapping)
    # What is imported must be what was shown: a change since then is shown first.
    if field("action") != "import" or trial.report is None or field("tried") != trial.signature:
        return _review(path, filename, trial)
    with path.open("rb") as file:
        report = import_table(services().store, field("kind"), file, trial.options, g.now_s)
    path.unlink(missing_ok=True)
    services().summaries.forget()
    next_page = url_for("catalogue.page" if field("kind") == "items" else "overview.page")
    return done(f"Imported {field('kind')}: {report.lines()[0]}", next_page)


def _try(path: Path, options: ReadOptions, mapping: list[str] | None) -> Trial:
    from pocketrec_server.importing.trial import try_import  # A server that takes no upload does without polars.

    kind = _choice("kind", KINDS) or abort(400)
    return try_import(services().store, kind, path, options, mapping, bool(field("no_header")), g.now_s)


def _review(path: Path, filename: str, trial: Trial) -> str:
    return render_template("review.html", token=path.name, filename=filename, trial=trial, mapped_for=_reading())


def _reading() -> str:
    return "/".join(map(field, ("encoding", "sheet", "no_header")))


def _choice(name: str, choices: tuple[str, ...]) -> Any:
    return field(name) if field(name) in choices else None


def _folder() -> Path:
    return uploads.folder(services().settings.data_dir)
