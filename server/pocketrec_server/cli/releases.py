"""`releases`."""

import json
import time
from collections.abc import Callable
from typing import Any

import click

from pocketrec_server.fleet.views import release_view
from pocketrec_server.settings import Settings
from pocketrec_server.store import rollouts
from pocketrec_server.store.database import Store
from pocketrec_server.store.releases import kept_releases
from pocketrec_shared.cli.tables import echo_table, local_time

_COUNTS = ("succeeded", "failed", "waiting", "offline")


def stage_options(command: Callable[..., Any]) -> Callable[..., Any]:
    group = click.option("--group", "groups", multiple=True, metavar="NAME", help="Try it on this group of devices.")
    share = click.option("--share", type=click.FloatRange(0, 1), default=0.0, help="Try it on this share, such as 0.1.")
    return group(share(command))


def stage_of(groups: tuple[str, ...], share: float) -> rollouts.Stage | None:
    return rollouts.Stage(groups, share) if groups or share else None


@click.group()
def releases() -> None:
    """List releases, try one on some devices, give it to all, or go back."""


@releases.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with each release's report.")
@click.pass_obj
def list_releases(settings: Settings, as_json: bool) -> None:
    """List the kept releases, and how each fares on the devices that it is meant for."""
    with Store(settings) as store, store.read() as connection:
        views = [release_view(connection, release, int(time.time())) for release in kept_releases(connection)]
    if as_json:
        click.echo(json.dumps(views, indent=2))
        return
    rows = [
        (view["id"], view["state"], local_time(view["trained_s"]), *map(view["tally"].get, _COUNTS), view["note"])
        for view in views
    ]
    echo_table(("release", "state", "trained", *_COUNTS, "note"), rows)
    if not rows:
        click.echo("There is no release yet: `train` makes one.", err=True)


@releases.command()
@click.argument("number", type=int)
@stage_options
@click.pass_obj
def stage(settings: Settings, number: int, groups: tuple[str, ...], share: float) -> None:
    """Put release NUMBER on trial, widen its trial, or resume it after a halt."""
    with Store(settings) as store, store.write() as connection:
        rollouts.stage_release(connection, number, rollouts.Stage(groups, share), int(time.time()))
    click.echo(f"Release {number} is on trial.")


@releases.command()
@click.argument("number", type=int)
@click.pass_obj
def promote(settings: Settings, number: int) -> None:
    """Give release NUMBER to every device."""
    with Store(settings) as store, store.write() as connection:
        rollouts.promote(connection, number, int(time.time()))
    click.echo(f"Release {number} is current.")


@releases.command()
@click.pass_obj
def halt(settings: Settings) -> None:
    """Let the release on trial go to no further device."""
    with Store(settings) as store, store.write() as connection:
        halted = rollouts.halt(connection, int(time.time()))
    click.echo(f"Release {halted.id} is halted.")


@releases.command()
@click.pass_obj
def rollback(settings: Settings) -> None:
    """Withdraw the release on trial, or else the current one. The catalogue stays the newest."""
    with Store(settings) as store, store.write() as connection:
        current = rollouts.roll_back(connection, int(time.time()))
    click.echo(f"Release {current.id} is current.")
