"""How often items were shown and chosen, by item, device and release."""

from collections.abc import Iterator
from itertools import islice
from typing import cast, get_args

from flask import Blueprint, Response, render_template

from pocketrec_server.store import results
from pocketrec_server.store.database import Store
from pocketrec_server.web.console.forms import field, paged
from pocketrec_server.web.console.services import services

_ROWS_PER_WRITE = 50_000

blueprint = Blueprint("results", __name__)


@blueprint.get("/results")
def page() -> str:
    by = cast(results.By, field("by")) if field("by") in get_args(results.By) else "item"
    device, item = field("device") or None, field("item") or None
    with services().store.read() as connection:
        rows = paged(
            lambda offset, limit: results.results(connection, by, device=device, item=item, limit=limit, offset=offset)
        )
    return render_template("results.html", by=by, results=rows)


@blueprint.get("/results.csv")
def download() -> Response:
    headers = {"Content-Disposition": "attachment; filename=results.csv"}
    return Response(_csv(services().store), mimetype="text/csv", headers=headers)


def _csv(store: Store) -> Iterator[str]:
    import polars as pl

    from pocketrec_server.importing.formulas import as_text

    columns = {"item": pl.String, "device": pl.String, "release": pl.Int64, "shown": pl.Int64, "chosen": pl.Int64}
    yield ",".join(columns) + "\n"
    with store.read() as connection:
        rows = results.result_rows(connection)
        while block := [tuple(row) for row in islice(rows, _ROWS_PER_WRITE)]:
            frame = pl.DataFrame(block, columns, orient="row")
            yield frame.with_columns(as_text(pl.col(pl.String))).write_csv(include_header=False)
