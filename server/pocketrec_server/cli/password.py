"""`reset-password`."""

import time

import click

from pocketrec_server.accounts import ADMIN, new_password
from pocketrec_server.settings import Settings
from pocketrec_server.store.actions import log_action
from pocketrec_server.store.database import Store


@click.command()
@click.argument("account", default=ADMIN)
@click.pass_obj
def reset_password(settings: Settings, account: str) -> None:
    """Print a new password for a console ACCOUNT, by default admin. Its old password and its logins stop working."""
    with Store(settings) as store, store.write() as connection:
        password = new_password(connection, account)
        log_action(connection, "(command line)", "", f"Made a new password for {account}", int(time.time()))
    click.echo(f"Log in as {account} with this password, which is not shown again:", err=True)
    click.echo(password)
