"""`tokens`."""

import time

import click

from pocketrec_server.api_tokens import create_token
from pocketrec_server.settings import Settings
from pocketrec_server.store.database import Store
from pocketrec_server.store.tokens import all_tokens, remove_token
from pocketrec_shared.cli.tables import echo_table, local_time


@click.group()
def tokens() -> None:
    """Make, list and remove tokens for the JSON API and the metrics."""


@tokens.command()
@click.argument("name")
@click.option("--admin", is_flag=True, help="Let it change things. Otherwise it can only read.")
@click.pass_obj
def create(settings: Settings, name: str, admin: bool) -> None:
    """Print a new token, alone on standard output. It cannot be shown again."""
    with Store(settings) as store, store.write() as connection:
        secret = create_token(connection, name, "admin" if admin else "read", int(time.time()))
    click.echo(secret)


@tokens.command("list")
@click.pass_obj
def list_tokens(settings: Settings) -> None:
    """List the tokens' names."""
    with Store(settings) as store, store.read() as connection:
        rows = [(token.name, token.role, local_time(token.created_s)) for token in all_tokens(connection)]
    echo_table(("name", "role", "made"), rows)


@tokens.command()
@click.argument("name")
@click.pass_obj
def remove(settings: Settings, name: str) -> None:
    """Make a token useless at once."""
    with Store(settings) as store, store.write() as connection:
        if not remove_token(connection, name):
            raise click.ClickException(f"there is no token {name!r}: `tokens list` shows them")
    click.echo(f"Removed {name}.")
