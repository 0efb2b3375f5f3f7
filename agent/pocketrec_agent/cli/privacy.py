"""`privacy`: what is sensed, and what leaves the device."""

import json
import math
import time
from dataclasses import asdict

import click

from pocketrec_agent.identity import is_kiosk
from pocketrec_agent.sensing.current import moment_of
from pocketrec_agent.sensing.once import take_picture
from pocketrec_agent.sensing.outgoing import Outgoing
from pocketrec_agent.sensing.settings import SensingError, parse_position
from pocketrec_agent.sensing.state import State
from pocketrec_agent.settings import Settings
from pocketrec_agent.status import health
from pocketrec_agent.store.database import Database
from pocketrec_agent.store.queued import queued_events
from pocketrec_shared.cli.tables import echo_table, local_time
from pocketrec_shared.privacy import PERSONAL_LEVELS, Level, Zone

#: What leaves at the coarse level, and at the exact one.
LEAVES = {
    "location": (
        "the position to about 100 m; at home only the word home; nothing from a long stay with no label",
        "the exact position, outside private zones",
    ),
    "visits": ("stays at places of the catalogue, outside private zones",) * 2,
    "device": ("processor, memory, storage, screen and battery, rounded", "the same facts, not rounded"),
    "network": (
        "link and interfaces, with MAC, IP and access point as keyed hashes",
        "MAC, IP and access point, plain",
    ),
    "apps": ("totals for each QoS class", "the names of apps, which can then be recommended"),
}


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
    with State(settings.data_dir).editing() as choices:
        choices.levels[sensor] = level
    _echo_choices(settings)


@privacy.command()
@click.option("--minutes", type=click.IntRange(1, 10**6), help="End the pause by itself after this long.")
@click.pass_obj
def pause(settings: Settings, minutes: int | None) -> None:
    """Stop all sensing. Lists and feedback go on without it."""
    with State(settings.data_dir).editing() as choices:
        choices.paused_until_s = time.time() + 60 * minutes if minutes else math.inf
    _echo_choices(settings)


@privacy.command()
@click.pass_obj
def resume(settings: Settings) -> None:
    """End a pause."""
    with State(settings.data_dir).editing() as choices:
        choices.paused_until_s = 0.0
    _echo_choices(settings)


@privacy.command("add-zone")
@click.argument("name")
@click.option("--at", metavar="LAT,LON", required=True, help="Its centre.")
@click.option("--radius-m", type=click.IntRange(50, 1_000_000), default=300, show_default=True)
@click.pass_obj
def add_zone(settings: Settings, name: str, at: str, radius_m: int) -> None:
    """Make a private zone, from inside which nothing about location leaves."""
    with State(settings.data_dir).editing() as choices:
        if any(zone.name == name for zone in choices.zones):
            raise SensingError(f"there is a zone {name!r} already: remove it first, or choose another name")
        choices.zones.append(Zone(name, parse_position(at), radius_m))
    _echo_choices(settings)


@privacy.command("remove-zone")
@click.argument("name")
@click.pass_obj
def remove_zone(settings: Settings, name: str) -> None:
    """Remove a private zone."""
    with State(settings.data_dir).editing() as choices:
        if all(zone.name != name for zone in choices.zones):
            raise SensingError(f"there is no zone {name!r}")
        choices.zones = [zone for zone in choices.zones if zone.name != name]
    _echo_choices(settings)


@privacy.command()
@click.pass_obj
def show(settings: Settings) -> None:
    """Print as JSON exactly what would be sent of this moment, and what is queued already. Nothing is sent."""
    picture = take_picture(settings.data_dir, settings.sensing, kiosk=is_kiosk(settings.data_dir))
    outgoing, topics = Outgoing(State(settings.data_dir).hash_key(), kiosk=picture.kiosk), picture.topics()
    outgoing.follow(picture)
    moment = moment_of(picture.now(topics), picture.policy)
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
        [
            (topic, level.name.lower(), LEAVES[topic][level - Level.COARSE] if level >= Level.COARSE else "nothing")
            for topic, level in levels.items()
        ],
    )
    if choices.zones:
        click.echo()
        rows = [(zone.name, "{},{}".format(*zone.at), f"{zone.radius_m:g} m") for zone in choices.zones]
        echo_table(("private zone", "centre", "radius"), rows)
