"""The commands by which a person tells their device something."""

from contextlib import suppress

import click

from pocketrec_agent.cli.options import moment_options
from pocketrec_agent.moments import Context, Position
from pocketrec_agent.recorder import ACTIONS, Recorder
from pocketrec_agent.releases.installed import Installed
from pocketrec_agent.settings import Settings
from pocketrec_agent.store.database import Database
from pocketrec_shared.cli.tables import printable
from pocketrec_shared.errors import ReleaseError
from pocketrec_shared.ranking.query import Feedback
from pocketrec_shared.release.catalogue import Catalogue

_SHARING = {
    True: "Sharing is on: what you choose counts for those who trust you.",
    False: "Sharing is off.",
    None: "You have not chosen on this device. Until you do, you share only along trust that the operator imported.",
}


@click.command()
@click.argument("item")
@click.option(
    "--action",
    type=click.Choice([*ACTIONS, "undo"], case_sensitive=False),
    help="Default: choose, or rate where there is a rating.",
)
@click.option("--rating", type=float, help="On the scale of the ratings that the server was trained with.")
@moment_options
@click.pass_context
def feedback(
    ctx: click.Context,
    item: str,
    action: str | None,
    rating: float | None,
    at: Position | None,
    time: str | None,
    context: Context,
) -> None:
    """Record what you did with ITEM. The next list knows it, and the server hears when there is a link."""
    settings: Settings = ctx.obj
    if action == "undo":
        ctx.invoke(undo, item=item)
        return
    with Database(settings.data_dir) as database:
        click.echo(
            f"Recorded: {_words(Recorder(settings, database).feedback(item, action, rating, at, time, context))}"
        )
    with suppress(ReleaseError):
        if Catalogue(Installed(settings.data_dir).open()["catalogue"]).index(item.strip()) is None:
            note = f"The catalogue has no item {item!r}, so this changes no list yet. If it is a slip, run `undo`."
            click.echo(note, err=True)


@click.command()
@click.argument("item", required=False)
@click.pass_obj
def undo(settings: Settings, item: str | None) -> None:
    """Take back the latest feedback given on this device, or the latest on ITEM."""
    with Database(settings.data_dir) as database:
        click.echo(f"Undone: {_words(Recorder(settings, database).undo(item))}")


@click.command()
@click.argument("choice", type=click.Choice(["on", "off"], case_sensitive=False), required=False)
@click.pass_obj
def share(settings: Settings, choice: str | None) -> None:
    """Let what you do count for those who trust you, or stop it. It takes effect when the server next trains."""
    with Database(settings.data_dir) as database:
        if choice is not None:
            Recorder(settings, database).share(choice == "on")
        click.echo(_SHARING[database.get("sharing")])


def _words(given: Feedback) -> str:
    return f"{given.action.name.lower()} {printable(given.item)}{'' if given.rating is None else f' {given.rating:g}'}"
