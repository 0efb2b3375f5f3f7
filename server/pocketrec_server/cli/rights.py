"""The commands `people`, `retention`, `backup` and `restore`."""

import time
from pathlib import Path
from typing import BinaryIO

import click

from pocketrec_server.cli.train import train
from pocketrec_server.fleet.address import is_serving
from pocketrec_server.rights import family
from pocketrec_server.rights import people as stored
from pocketrec_server.rights.retention import MAX_DAYS, expire, retention_days, set_retention_days
from pocketrec_server.settings import Settings
from pocketrec_server.store import database, releases
from pocketrec_server.store.database import Store
from pocketrec_shared.cli.own_data import echo_circle, echo_summary
from pocketrec_shared.cli.tables import local_time

_YES = click.option("--yes", is_flag=True, help="Do not ask first.")


@click.group()
def people() -> None:
    """See, export and erase what is stored about one person."""


@people.command()
@click.argument("user")
@click.pass_obj
def show(settings: Settings, user: str) -> None:
    """Count what is stored about USER, and list their trust."""
    with Store(settings) as store:
        echo_summary(stored.summary(store, user))
        echo_circle(family.circle(store, user), user)


@people.command()
@click.argument("user")
@click.option("-o", "--output", type=click.File("wb", atomic=True), default="-", help="Write to a file instead.")
@click.pass_obj
def export(settings: Settings, user: str, output: BinaryIO) -> None:
    """Write all that is stored about USER, as JSON."""
    with Store(settings) as store:
        output.write(stored.export_person(store, user))


@people.command()
@click.argument("user")
@_YES
@click.pass_obj
def erase(settings: Settings, user: str, yes: bool) -> None:
    """Erase USER for good: events, samples, trust, tags, devices, and their part in every release.

    Their devices wipe themselves when they next connect. Neither an import nor a restore brings them back.
    """
    with Store(settings) as store:
        if not yes:
            echo_summary(stored.summary(store, user))
            click.confirm("Erase all of this for good?", abort=True, err=True)
        stored.erase_person(store, user, int(time.time()))
    click.echo(f"Erased {user!r}.")
    _replace_tainted_release(settings)


@people.command()
@click.argument("user")
@click.pass_obj
def readmit(settings: Settings, user: str) -> None:
    """Let imports name the erased id USER again. It brings nothing back by itself."""
    with Store(settings) as store:
        stored.readmit(store, user, int(time.time()))
    click.echo(f"Rows of {user!r} will be imported again.")


@click.command()
@click.argument("days", type=click.IntRange(1, MAX_DAYS), required=False)
@click.pass_obj
def retention(settings: Settings, days: int | None) -> None:
    """Show how long raw context is kept. With DAYS, set that, and delete what is older now."""
    with Store(settings) as store:
        if days is not None:
            set_retention_days(store, days)
            gone = expire(store, int(time.time()))
            click.echo("Deleted " + ", ".join(f"{name}: {count}" for name, count in gone.items()))
        click.echo(f"Raw context is kept for {retention_days(store)} days.")


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.pass_obj
def backup(settings: Settings, file: Path) -> None:
    """Write the database, the releases and the keys to the zip FILE. Whoever holds it can pose as this server."""
    from pocketrec_server.rights.backup import write_backup

    if not (settings.database_url or (settings.data_dir / database.FILE).exists()):
        raise click.ClickException(f"{settings.data_dir} holds no database: give the server's folder with --data")
    if not file.absolute().parent.is_dir():
        raise click.ClickException(f"there is no folder {file.parent}")
    with Store(settings) as store:
        write_backup(store, file, int(time.time()))
    click.echo(f"Wrote {file}, {file.stat().st_size / 1000:,.0f} kB.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@_YES
@click.pass_obj
def restore(settings: Settings, file: Path, yes: bool) -> None:
    """Put the server back to the backup FILE. Erasures and revocations since then stay, and devices refill it."""
    from pocketrec_server.rights.backup import restore_backup

    if not yes and (settings.database_url or (settings.data_dir / database.FILE).exists()):
        question = "What was imported, edited or trained since the backup will be lost. Go on?"
        click.confirm(question, abort=True, err=True)
    click.echo(f"Restored the backup of {local_time(restore_backup(settings, file, int(time.time())))}.")
    _replace_tainted_release(settings)


def _replace_tainted_release(settings: Settings) -> None:
    with Store(settings) as store, store.read() as connection:
        release = releases.current_release(connection)
        if release is None or not release.tainted:
            return
    if is_serving(settings.data_dir):
        click.echo(
            "The release still holds withdrawn data, so the server is training the one that replaces it.", err=True
        )
    else:
        click.echo("The release still holds withdrawn data: training the one that replaces it.", err=True)
        click.get_current_context().invoke(train, **release.settings)
