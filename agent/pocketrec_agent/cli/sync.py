"""The `sync` command."""

import logging

import click

from pocketrec_agent.releases.installed import Installed
from pocketrec_agent.settings import Settings
from pocketrec_agent.store.database import Database
from pocketrec_agent.store.outbox import Outbox
from pocketrec_agent.store.queued import queued_count
from pocketrec_agent.sync.syncer import sync_once


@click.command()
@click.pass_obj
def sync(settings: Settings) -> None:
    """Send what is queued and fetch the release. It exits with 0 only when the server has acknowledged everything."""
    logging.disable(logging.WARNING)  # What the service would log is this command's one message.
    with Database(settings.data_dir) as database:
        outcome = sync_once(settings, Outbox(database, settings.sync.max_events))
        if outcome.error is not None:
            queued = queued_count(database)
            raise click.ClickException(outcome.error + (f". Events still queued: {queued}" if queued else ""))
    if outcome.new_release:
        release = "A new release is in use."
    else:
        release = "No new release." if Installed(settings.data_dir).versions() else "The server has no release yet."
    click.echo(f"Events sent: {outcome.sent}. {release}")
