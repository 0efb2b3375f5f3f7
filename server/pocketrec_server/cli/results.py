"""`results`."""

from dataclasses import astuple
from typing import get_args

import click

from pocketrec_server.cli.writing import write_csv
from pocketrec_server.settings import Settings
from pocketrec_server.store import results as stored
from pocketrec_server.store.database import Store


@click.command()
@click.option("--by", type=click.Choice(get_args(stored.By)), help="Add the rows up.")
@click.pass_obj
def results(settings: Settings, by: stored.By | None) -> None:
    """Write as CSV how often each item was shown and chosen, on each device and under each release."""
    with Store(settings) as store, store.read() as connection:
        if by is None:
            write_csv(("item", "device", "release", "shown", "chosen"), stored.result_rows(connection))
        else:
            write_csv((by, "name", "shown", "chosen"), map(astuple, stored.results(connection, by, limit=None)))
