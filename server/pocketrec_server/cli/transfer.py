"""`import` and `export`."""

import time
from pathlib import Path
from typing import BinaryIO

import click

from pocketrec_server.cli.catalogue import refresh_catalogue
from pocketrec_server.cli.reading import TABLE, read_options, source
from pocketrec_server.importing.errors import TableError
from pocketrec_server.importing.exporter import export_events
from pocketrec_server.importing.importer import import_table
from pocketrec_server.importing.options import ReadOptions
from pocketrec_server.settings import Settings
from pocketrec_server.store.database import Store
from pocketrec_shared.cli.tables import printable


@click.command("import")
@click.argument("kind", type=click.Choice(["events", "items", "trust", "tags"], case_sensitive=False))
@click.argument("file", type=TABLE)
@read_options
@click.pass_obj
def import_file(settings: Settings, kind: str, file: Path, reading: ReadOptions) -> None:
    """Add the rows of FILE: all of them or, if one is bad, none. Rows that are there already are not added again.

    FILE is CSV or a relative, a workbook, JSON Lines or GeoJSON, gzipped or not. - is standard input.

    \b
    events  user, item; action, rating, count, time, timezone, lat, lon; any other column is context
    items   item; title, description, category, tags, lat, lon, price, opening_hours, timezone,
            app_class, min_kbps, min_memory_mb, pick, hidden
    trust   user, trusted; weight
    tags    user, item, tag
    """
    with Store(settings) as store:
        try:
            report = import_table(store, kind, source(file), reading, int(time.time()))
        except TableError as error:
            raise TableError(f"{error}. Nothing was imported.") from error
        click.echo(f"{kind}: " + "\n".join(map(printable, report.lines())))
        refresh_catalogue(store)


@click.command()
@click.argument("kind", type=click.Choice(["events"], case_sensitive=False))
@click.option("-o", "--output", type=click.File("wb", atomic=True), default="-", help="Write to a file instead.")
@click.pass_obj
def export(settings: Settings, kind: str, output: BinaryIO) -> None:
    """Write every event, imported or from a device, as CSV that `import events` reads."""
    with Store(settings) as store:
        export_events(store, output)
