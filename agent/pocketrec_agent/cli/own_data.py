"""The commands `my-data` and `family`."""

import json
from typing import BinaryIO

import click

from pocketrec_agent.own_data import OwnData
from pocketrec_agent.settings import Settings
from pocketrec_shared.cli.own_data import echo_circle, echo_summary
from pocketrec_shared.cli.tables import printable

_ACTIONS = {
    "ask": "Ask to trust PERSON, so that what they like counts in your lists.",
    "accept": "Let PERSON trust you. What you choose, like and rate then counts in their lists, and can show there.",
    "decline": "Turn down the request of PERSON.",
    "end": "Stop trusting PERSON, or take back your request.",
    "remove": "End the trust of PERSON in you.",
}


@click.group(invoke_without_command=True)
@click.pass_context
def my_data(ctx: click.Context) -> None:
    """Count what the server holds about you. It needs the network."""
    if ctx.invoked_subcommand is None:
        echo_summary(OwnData(ctx.obj).summary())


@my_data.command()
@click.option("-o", "--output", type=click.File("wb", atomic=True), default="-", help="Write to a file instead.")
@click.pass_obj
def export(settings: Settings, output: BinaryIO) -> None:
    """Write all that the server holds about you, as JSON."""
    output.write(OwnData(settings).export())


@my_data.command()
@click.option("--confirm", metavar="ID", help="Your own id. Without it, you are asked.")
@click.pass_obj
def erase(settings: Settings, confirm: str | None) -> None:
    """Erase yourself for good: on the server, on this device, and on your others when they next connect."""
    own = OwnData(settings)
    if confirm is None:
        echo_summary(summary := own.summary())
        confirm = click.prompt(f"This cannot be undone. To go on, type {printable(summary['user'])}", err=True)
    own.erase(confirm)
    click.echo("You are erased from the server and from this device. Sensing is paused.")


@click.group(invoke_without_command=True)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.pass_context
def family(ctx: click.Context, as_json: bool) -> None:
    """List whom you trust, who trusts you, and the requests that wait. It needs the network."""
    if ctx.invoked_subcommand is None:
        circle = OwnData(ctx.obj).family()
        if as_json:
            click.echo(json.dumps(circle, indent=2))
        else:
            echo_circle(circle)


def _add_action(action: str, help_text: str) -> None:
    @family.command(action, help=help_text)
    @click.argument("person")
    @click.pass_obj
    def act(settings: Settings, person: str) -> None:
        echo_circle(OwnData(settings).act(action, person))


for _action in _ACTIONS.items():
    _add_action(*_action)
