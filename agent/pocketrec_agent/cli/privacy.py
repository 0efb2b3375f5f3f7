"""`privacy`: what is sensed, and what leaves the device."""

import json
import math
from dataclasses import asdict

import click

from pocketrec_agent.identity import is_kiosk
from pocketrec_agent.sensing.choosing import MAX_PAUSE_MINUTES, ZONE_RADIUS_M, Chooser, what_leaves
from pocketrec_agent.sensing.current import moment_of
from pocketrec_agent.sensing.once import take_picture
from pocketrec_agent.sensing.outgoing import Outgoing
from pocketrec_agent.sensing.state import State
from pocketrec_agent.settings import Settings
from pocketrec_agent.status import health
from pocketrec_agent.store.database import Database
from pocketrec_agent.store.queued import queued_events
from pocketrec_shared.cli.tables import echo_table, local_time
from pocketrec_shared.privacy import PERSONAL_LEVELS, Level


@click.group(invoke_without_command=True)
@click.pass_context
def privacy(context: click.Context) -> None:
    """See and choose what leaves this device. A running service follows at once."""
    if context.invoked_subcommand is None:
        _echo_choices(context.obj)


@privacy.command("set")
@click.argument("sensor", type=click.Choice(list(PERSONAL_LEVELS), case_sensitive=False))
@click.argument("level", type=click.Choice(Level, case_sensitive=False))
@click.pass_obj
def set_level(settings: Settings, sensor: str, level: Level) -> None:
    """Switch a sensor off, keep it local to the device, or let it leave coarse or exact."""
    Chooser(settings.data_dir).set_level(sensor, level)
    _echo_choices(settings)


@privacy.command()
@click.option("--minutes", type=click.IntRange(1, MAX_PAUSE_MINUTES), help="End the pause by itself after this long.")
@click.pass_obj
def pause(settings: Settings, minutes: int | None) -> None:
    """Stop all sensing. Lists and feedback go on without it."""
    Chooser(settings.data_dir).pause(minutes)
    _echo_choices(settings)


@privacy.command()
@click.pass_obj
def resume(settings: Settings) -> None:
    """End a pause."""
    Chooser(settings.data_dir).resume()
    _echo_choices(settings)


@privacy.command("add-zone")
@click.argument("name")
@click.option("--at", metavar="LAT,LON", required=True, help="Its centre.")
@click.option("--radius-m", type=click.IntRange(*ZONE_RADIUS_M), default=300, show_default=True)
@click.pass_obj
def add_zone(settings: Settings, name: str, at: str, radius_m: int) -> None:
    """Make a private zone, from inside which nothing about location leaves."""
    Chooser(settings.data_dir).add_zone(name, at, radius_m)
    _echo_choices(settings)


@privacy.command("remove-zone")
@click.argument("name")
@click.pass_obj
def remove_zone(settings: Settings, name: str) -> None:
    """Remove a private zone."""
    Chooser(settings.data_dir).remove_zone(name)
    _echo_choices(settings)


@privacy.command()
@click.pass_obj
def show(settings: Settings) -> None:
    """Print as JSON exactly what would be sent of this moment, and what is queued already. Nothing is sent."""
    picture = take_picture(settings.data_dir, settings.sensing, kiosk=is_kiosk(settings.data_dir))
    outgoing, topics = Outgoing(State(settings.data_dir).hash_key(), kiosk=picture.kiosk), picture.topics()
    outgoing.follow(picture)
    moment = moment_of(picture.now(topics), picture.policy, picture.settings)
    feedback = picture.policy.reduce_moment(moment, picture.whereabouts.places, in_zone=picture.in_zone)
    with Database(settings.data_dir) as database:
        queued = queued_events(database)
        heartbeat = health(settings, database) | {"still": picture.still, "paused": picture.choices.paused}
    preview = {"samples": outgoing.samples(picture, topics), "with_feedback": asdict(feedback), "queued": queued}
    click.echo(json.dumps(preview | {"heartbeat": heartbeat}, indent=2))


def _echo_choices(settings: Settings) -> None:
    choices = State(settings.data_dir).choices()
    if choices.paused:
        until_s = choices.paused_until_s
        click.echo(f"Sensing is paused until {'`privacy resume`' if until_s == math.inf else local_time(until_s)}.")
        return
    levels = choices.policy(kiosk=is_kiosk(settings.data_dir)).levels
    echo_table(
        ("sensor", "level", "what leaves"),
        [(topic, level.name.lower(), what_leaves(topic, level)) for topic, level in levels.items()],
    )
    if choices.zones:
        click.echo()
        rows = [(zone.name, "{},{}".format(*zone.at), f"{zone.radius_m:g} m") for zone in choices.zones]
        echo_table(("private zone", "centre", "radius"), rows)
