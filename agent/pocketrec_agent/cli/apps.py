"""`apps`: each app's QoS class, and the person's overrides."""

import click

from pocketrec_agent.sensing.once import take_picture
from pocketrec_agent.sensing.settings import SensingError
from pocketrec_agent.sensing.state import State
from pocketrec_agent.settings import Settings
from pocketrec_shared.cli.tables import echo_table
from pocketrec_shared.context import APP_CLASSES, normal

COLUMNS = ("name", "app_class", "evidence", "kbps", "response_ms", "delay_ms", "jitter_ms")


@click.group(invoke_without_command=True)
@click.option("--installed", is_flag=True, help="List the installed apps, not the active ones.")
@click.pass_context
def apps(context: click.Context, installed: bool) -> None:
    """List the active apps, each with its QoS class and the evidence for it."""
    if context.invoked_subcommand is not None:
        return
    settings: Settings = context.obj
    picture = take_picture(settings.data_dir, settings.sensing, kiosk=False, topics=("apps",))
    reading = picture.topics().get("apps", {"unavailable": "they are switched off, or sensing is paused"})
    if "unavailable" in reading:
        raise SensingError(f"apps are unavailable, because {reading['unavailable']}: see `doctor`")
    which = "installed" if installed else "active"
    if not reading[which]:
        click.echo(f"No app is {which}.")
    echo_table(COLUMNS, [[app.get(column) for column in COLUMNS] for app in reading[which]])


@apps.command("set")
@click.argument("name")
@click.argument("app_class", type=click.Choice(APP_CLASSES, case_sensitive=False))
@click.pass_obj
def set_class(settings: Settings, name: str, app_class: str) -> None:
    """Give an app a class, whatever the other evidence says."""
    with State(settings.data_dir).editing() as choices:
        choices.app_classes[normal(name)] = app_class
    echo_table(("name", "your override"), choices.app_classes.items())


@apps.command()
@click.argument("name")
@click.pass_obj
def unset(settings: Settings, name: str) -> None:
    """Let the evidence decide an app's class again."""
    with State(settings.data_dir).editing() as choices:
        if choices.app_classes.pop(normal(name), None) is None:
            raise SensingError(f"you gave {name!r} no class")
