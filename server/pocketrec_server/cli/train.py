"""`train`."""

import time
from typing import Any

import click

from pocketrec_server.cli.progress import shown_progress
from pocketrec_server.cli.releases import stage_of, stage_options
from pocketrec_server.jobs.orders import training_order
from pocketrec_server.jobs.turns import job_turn
from pocketrec_server.jobs.work import do_job
from pocketrec_server.settings import Settings
from pocketrec_server.store.database import Store
from pocketrec_server.store.jobs import add_job
from pocketrec_server.store.releases import kept_releases
from pocketrec_shared.cli.options import pairs_option


@click.command()
@click.option("--model", default="default", show_default=True, metavar="NAME", help="The method to fit.")
@click.option(
    "--repeats/--no-repeats", default=None, help="Whether known items may come again. Default: as the events suggest."
)
@pairs_option("--repeats-in", "repeats_by_category", click.BOOL, "CATEGORY=yes|no", "The same for one category.")
@click.option(
    "--seed", type=click.IntRange(0, 2**31 - 1), default=0, help="The same seed and data give the same model."
)
@stage_options
@click.pass_obj
def train(settings: Settings, /, groups: tuple[str, ...], share: float, **train_settings: Any) -> None:
    """Fit a model to everything stored, test it, and make it the current release. If that fails, nothing changes.

    With --group or --share it goes on trial instead, until `releases promote`.
    """

    def on_wait() -> None:
        click.echo("Waiting for another job to finish.", err=True)

    with Store(settings) as store, job_turn(store, on_wait):
        started_s = time.time()
        with store.write() as connection:
            staging = training_order(connection, {}, stage_of(groups, share))
            job = add_job(connection, "train", train_settings | staging, "running", int(started_s))
        with shown_progress() as progress:
            do_job(store, job, progress)
        with store.read() as connection:
            release = kept_releases(connection)[0]
    sizes = f"model {release.model.size / 1000:,.0f} kB, catalogue {release.catalogue.size / 1000:,.0f} kB"
    click.echo(f"Release {release.id}, trained in {time.time() - started_s:.1f} s: {sizes}.")
    if release.state == "staged":
        click.echo("It is on trial: `releases list` shows how it fares.")
    for name, value in release.report.items():
        if isinstance(value, int | float | str):
            click.echo(f"  {name}: {round(value, 4) if isinstance(value, float) else value}")
