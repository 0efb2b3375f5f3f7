"""The `owntracks` command."""

import time

import click

from pocketrec_server.fleet.phones import app_url, set_public_url
from pocketrec_server.owntracks.setup import add_tracker
from pocketrec_server.settings import Settings
from pocketrec_server.store.database import Store
from pocketrec_shared.sync.events import MAX_ITEM_CHARS, MAX_VALUE_CHARS, text


@click.command()
@click.option("--user", metavar="ID", required=True, help="Whose phone it is. A new id makes a new person.")
@click.option("--name", default="OwnTracks", help="What to call the device.")
@click.option("--url", metavar="https://HOST", help="The public address of the phones' routes. It is remembered.")
@click.option("--visits/--no-visits", default=True, help="Whether stays at places of the catalogue are stored.")
@click.pass_obj
def owntracks(settings: Settings, user: str, name: str, url: str | None, visits: bool) -> None:
    """Make a device for the OwnTracks app, and print the link that configures it. The link holds its password."""
    user, name = text(user, "the user's id", MAX_ITEM_CHARS).strip(), text(name, "the name", MAX_VALUE_CHARS)
    with Store(settings) as store:
        with store.write() as connection:
            if url is not None:
                set_public_url(connection, url)
            elif app_url(connection) is None:
                raise click.UsageError("give the address at which phones reach this server, as --url https://HOST")
        setup = add_tracker(store, user, name, int(time.time()), visits=visits)
    click.echo(setup.link)
    click.echo("Allow configuration by link in the app's settings, and open this link on the phone.", err=True)
    click.echo(f"Or set by hand: mode HTTP, URL {setup.url}, user {setup.device}, password {setup.password}", err=True)
