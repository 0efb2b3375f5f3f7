"""`policy`."""

import time
from dataclasses import asdict, replace
from typing import Any

import click

from pocketrec_server.jobs.schedule import outlook
from pocketrec_server.settings import Settings
from pocketrec_server.store import policy as stored
from pocketrec_server.store.database import Store
from pocketrec_shared.cli.tables import echo_table, local_time


@click.command()
@click.option("--automatic/--no-automatic", default=None, help="Whether `serve` trains by itself.")
@click.option("--min-events", type=int, help="How many new events a training waits for.")
@click.option("--min-growth", type=float, help="And what share of all events, such as 0.05.")
@click.option("--every-h", type=float, help="The least hours between two trainings.")
@click.option("--at-hour", type=int, help="In place of those three: daily at this hour of UTC.")
@click.option("--first-group", metavar="NAME", help="The group that a new release is tried on.")
@click.option("--first-share", type=float, help="Or the share of devices. 0 is everybody at once.")
@click.option("--soak-min", type=float, help="The least minutes that a trial lasts.")
@click.option("--halt-share", type=float, help="The share of failures at which a trial halts.")
@click.option("--reset", is_flag=True, help="Begin from the defaults.")
@click.pass_obj
def policy(settings: Settings, /, reset: bool, **flags: Any) -> None:
    """Show when the server trains and how it rolls out. Each flag changes one setting, also while it runs."""
    changes = {name: value for name, value in flags.items() if value is not None}
    with Store(settings) as store, store.write() as connection:
        chosen = replace(stored.Policy() if reset else stored.policy(connection), **changes)
        stored.set_policy(connection, chosen)
        ahead = outlook(connection, int(time.time()))
    echo_table(("setting", "value"), [(name.replace("_", "-"), value) for name, value in asdict(chosen).items()])
    if chosen.automatic:
        when = f", and waits until {local_time(ahead.not_before_s)}" if ahead.not_before_s > time.time() else ""
        click.echo(
            f"New events: {ahead.new_events:,}. The next training needs {ahead.needed_events:,}{when}.", err=True
        )
