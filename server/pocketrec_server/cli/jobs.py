"""`jobs`."""

import time

import click

from pocketrec_server.settings import Settings
from pocketrec_server.store.database import Store
from pocketrec_server.store.jobs import cancel_job, recent_jobs
from pocketrec_shared.cli.tables import echo_table, local_time


@click.group()
def jobs() -> None:
    """List and cancel trainings, evaluations and catalogue updates."""


@jobs.command("list")
@click.option("-n", "limit", type=click.IntRange(1, 1000), default=20, show_default=True, help="How many.")
@click.pass_obj
def list_jobs(settings: Settings, limit: int) -> None:
    """List the latest jobs, and what came of each."""
    with Store(settings) as store, store.read() as connection:
        latest = recent_jobs(connection, limit)
    rows = [(job.id, job.kind, job.state, local_time(job.created_s), job.message) for job in latest]
    echo_table(("job", "kind", "state", "asked", "message"), rows)


@jobs.command()
@click.argument("number", type=click.IntRange(1, 2**31 - 1))
@click.pass_obj
def cancel(settings: Settings, number: int) -> None:
    """Stop job NUMBER. It releases nothing."""
    with Store(settings) as store, store.write() as connection:
        if not cancel_job(connection, number, int(time.time())):
            raise click.ClickException(f"job {number} is neither waiting nor running")
    click.echo(f"Cancelled job {number}.")
