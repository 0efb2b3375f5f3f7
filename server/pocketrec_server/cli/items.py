"""`items`."""

from collections.abc import Sequence

import click

from pocketrec_server.cli.catalogue import refresh_catalogue
from pocketrec_server.settings import Settings
from pocketrec_server.store.database import Store
from pocketrec_server.store.items import Flag, listed_items, set_flag
from pocketrec_shared.cli.tables import echo_table


@click.group()
def items() -> None:
    """List, approve, hide and unhide items. A change reaches devices with no training."""


@items.command("list")
@click.option("--waiting", "having", flag_value="withheld", help="Only items that wait for approval.")
@click.option("--hidden", "having", flag_value="hidden", help="Only hidden items.")
@click.pass_obj
def list_items(settings: Settings, having: Flag | None) -> None:
    """List the items."""
    with Store(settings) as store, store.read() as connection:
        rows = list(listed_items(connection, having))
    echo_table(("item", "title", "category", "state"), rows)
    if not rows:
        click.echo("There are none.", err=True)


@items.command()
@click.argument("names", metavar="[ITEM]...", nargs=-1)
@click.option("--all", "every", is_flag=True, help="Every item that waits.")
@click.pass_obj
def approve(settings: Settings, names: Sequence[str], every: bool) -> None:
    """Let items that only a device has named go to other devices."""
    if every == bool(names):
        raise click.UsageError("Name the items, or pass --all.")
    if every:
        with Store(settings) as store, store.read() as connection:
            names = [name for name, *_ in listed_items(connection, "withheld")]
    _change(settings, names, "withheld", False, "approved")


@items.command()
@click.argument("names", metavar="ITEM...", nargs=-1, required=True)
@click.pass_obj
def hide(settings: Settings, names: Sequence[str]) -> None:
    """Keep items out of every list."""
    _change(settings, names, "hidden", True, "hidden")


@items.command()
@click.argument("names", metavar="ITEM...", nargs=-1, required=True)
@click.pass_obj
def unhide(settings: Settings, names: Sequence[str]) -> None:
    """Let hidden items into lists again."""
    _change(settings, names, "hidden", False, "no longer hidden")


def _change(settings: Settings, names: Sequence[str], flag: Flag, value: bool, done: str) -> None:
    with Store(settings) as store:
        with store.write() as connection:
            set_flag(connection, names, flag, value)
        click.echo(f"items: {len(set(names))} {done}")
        refresh_catalogue(store)
