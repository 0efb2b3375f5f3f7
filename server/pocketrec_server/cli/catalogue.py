"""What a command does after it has changed items."""

import time

import click

from pocketrec_server.jobs.staleness import catalogue_is_stale
from pocketrec_server.store.database import Store


def refresh_catalogue(store: Store) -> None:
    """Sends the change to devices, with the model that they have."""
    now_s = int(time.time())
    with store.read() as connection:
        if not catalogue_is_stale(connection, now_s):
            return
    from pocketrec_server.jobs.publishing import publish_catalogue

    if publish_catalogue(store, now_s):
        click.echo("Devices get the new catalogue.", err=True)
