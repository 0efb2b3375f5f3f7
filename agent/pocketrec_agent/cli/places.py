"""`places`: the places that the device has learned, and the person's corrections."""

import click

from pocketrec_agent.assigned import as_assigned
from pocketrec_agent.identity import is_kiosk
from pocketrec_agent.sensing.current import known_places
from pocketrec_agent.sensing.once import take_picture
from pocketrec_agent.sensing.settings import SensingError, parse_position
from pocketrec_agent.sensing.state import State
from pocketrec_agent.settings import Settings
from pocketrec_shared.cli.tables import echo_table
from pocketrec_shared.context import normal
from pocketrec_shared.places import HOME, HOUR_S, Pin, Place, Places

MAX_LABEL_LENGTH = 40


@click.group(invoke_without_command=True)
@click.pass_context
def places(context: click.Context) -> None:
    """See and correct home, work and the other places. They never leave this device."""
    if context.invoked_subcommand is None:
        _echo_places(context.obj)


@places.command()
@click.argument("name", metavar="LABEL")
@click.option("--at", metavar="LAT,LON", help="Label this position, not where the device is.")
@click.option("--number", type=click.IntRange(1), help="Label this place of the list, not where the device is.")
@click.pass_obj
def label(settings: Settings, name: str, at: str | None, number: int | None) -> None:
    """Say that a place is home, work, street or anything else. From all but home, the position may then leave."""
    name = normal(name)
    if not 0 < len(name) <= MAX_LABEL_LENGTH:
        raise SensingError(f"a label has 1 to {MAX_LABEL_LENGTH} characters")
    spot = _chosen_spot(settings, at, number)
    with State(settings.data_dir).editing() as choices:
        replaced = Places((), choices.pins).pin_of(spot)
        choices.pins = [*(pin for pin in choices.pins if pin is not replaced), Pin(name, spot.at, spot.access_points)]
    _echo_places(settings)
    if name != HOME:
        click.echo(f"The label {name} and the rounded position may now leave the device from there.", err=True)


@places.command()
@click.argument("name", metavar="LABEL")
@click.pass_obj
def unlabel(settings: Settings, name: str) -> None:
    """Take a label of your own off every place that has it."""
    with State(settings.data_dir).editing() as choices:
        if all(pin.label != normal(name) for pin in choices.pins):
            raise SensingError(f"you gave no place the label {name!r}")
        choices.pins = [pin for pin in choices.pins if pin.label != normal(name)]
    _echo_places(settings)


@places.command()
@click.confirmation_option(prompt="Forget every learned place? Your own labels stay.")
@click.pass_obj
def forget(settings: Settings) -> None:
    """Forget what was learned. Your own labels stay."""
    state = State(settings.data_dir)
    with state.editing() as choices:
        choices.places_generation += 1
    state.save_places([], choices)


def _known(settings: Settings) -> Places:
    state, sensing = State(settings.data_dir), as_assigned(settings.data_dir, settings.sensing)
    return known_places(state, state.choices(), sensing, kiosk=is_kiosk(settings.data_dir))


def _chosen_spot(settings: Settings, at: str | None, number: int | None) -> Place:
    if at and number:
        raise click.UsageError("give --at or --number, not both")
    if at:
        return Place(parse_position(at))
    if number:
        learned = _known(settings).learned
        if number > len(learned):
            raise SensingError(f"there is no place {number}: `places` lists them")
        return learned[number - 1]
    kiosk = is_kiosk(settings.data_dir)
    picture = take_picture(settings.data_dir, settings.sensing, kiosk=kiosk, topics=("location", "network"))
    fix, access_point = picture.where.fix, picture.access_point
    if fix is None and access_point is None:
        raise SensingError("neither a position nor an access point says where this is: give --at LAT,LON")
    return Place(fix.at if fix else None, [access_point] if access_point else [])


def _echo_places(settings: Settings) -> None:
    known = _known(settings)
    rows: list[tuple[object, ...]] = []
    for number, place in enumerate(known.learned, start=1):
        name = known.label_of(place)
        source = "you" if known.pin_of(place) else name and "learned"
        hours = (f"{time_s / HOUR_S:.1f}" for time_s in (place.dwell_s, place.night_s))
        rows.append((number, name or "no label yet", source, _whereabouts(place), *hours))
    used = [known.pin_of(place) for place in known.learned]
    rows += [(None, pin.label, "you", _whereabouts(pin), None, None) for pin in known.pins if pin not in used]
    if not rows:
        click.echo("No place is known yet. `run` learns them, and `places label` names one.")
    echo_table(("number", "label", "from", "where", "hours", "at night"), rows)


def _whereabouts(spot: Place | Pin) -> str:
    return "{:.5f},{:.5f}".format(*spot.at) if spot.at else " ".join(spot.access_points)
