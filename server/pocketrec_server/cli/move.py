"""The `move-database` command."""

import click

from pocketrec_server.moving import SET_ASIDE, move_to_postgresql
from pocketrec_server.settings import FILE, Settings


@click.command()
@click.argument("url")
@click.pass_obj
def move_database(settings: Settings, url: str) -> None:
    """Copy everything to the empty PostgreSQL database at URL, and use that from now on. Stop the server first.

    URL is like postgresql://pocketrec@db.example.org/pocketrec. A password can be in ~/.pgpass.
    """
    rows = move_to_postgresql(settings, url)
    click.echo(f"Moved {rows:,} rows, and set database_url in {settings.data_dir / FILE}.")
    click.echo(f"Delete {settings.data_dir / SET_ASIDE} once all is well: no erasure reaches it.", err=True)
