"""`reset-password`."""

import click

from pocketrec_server.accounts import ADMIN, new_password
from pocketrec_server.settings import Settings
from pocketrec_server.store.database import Store


@click.command()
@click.pass_obj
def reset_password(settings: Settings) -> None:
    """Print a new password for the console. The old one stops working, and everybody is logged out."""
    with Store(settings) as store, store.write() as connection:
        password = new_password(connection)
    click.echo(f"Log in as {ADMIN} with this password, which is not shown again:", err=True)
    click.echo(password)
