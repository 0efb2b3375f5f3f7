"""The `join` command."""

import click

from pocketrec_agent.sensing.state import State
from pocketrec_agent.settings import Settings
from pocketrec_agent.sync import joining
from pocketrec_shared.cli.tables import printable
from pocketrec_shared.sync.token import Token


@click.command()
@click.argument("token")
@click.option(
    "--replace", is_flag=True, help="Join again. For another person or server, this erases the device's events."
)
@click.pass_obj
def join(settings: Settings, token: str, replace: bool) -> None:
    """Join the server that made TOKEN with `pocketrec-server invite`."""
    identity = joining.join(settings, Token.decode(token), replace=replace)
    role = "a kiosk" if identity.user is None else f"a device of {printable(identity.user)}"
    click.echo(f"Joined as {identity.device}, {role}.")
    if State(settings.data_dir).choices_or_pause().paused:
        click.echo("Sensing is paused: set your private zones, and then run `privacy resume`.", err=True)
    click.echo("Next: `pocketrec-agent run` to stay in touch, or `pocketrec-agent sync` to do so once.", err=True)
