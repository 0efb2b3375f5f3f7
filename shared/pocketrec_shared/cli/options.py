"""The flags of a list."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from pocketrec_shared.context import normal

Command = TypeVar("Command", bound=Callable[..., Any])


def pairs_option(
    flag: str, name: str, value_type: "click.ParamType[Any]", metavar: str, help: str
) -> Callable[[Command], Command]:
    """A flag that can be repeated as `NAME=VALUE`, and reaches the command as a dict."""

    def collect(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> dict[str, Any]:
        pairs = {}
        for text in texts:
            key, equals, value = text.partition("=")
            if not (key.strip() and equals):
                raise click.BadParameter(f"{text!r} is not {metavar}")
            pairs[normal(key)] = value_type.convert(value.strip(), param, ctx)
        return pairs

    return click.option(flag, name, multiple=True, callback=collect, metavar=metavar, help=help)


def stacked(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """Several click options as one decorator, in the order given."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


#: Gives a command `k` and the keys of `ListOptions`, ready for `build_query`.
list_options = stacked(
    click.option("-k", type=click.IntRange(min=1), default=10, show_default=True, help="How many items."),
    click.option("--offset", type=click.IntRange(min=0), default=0, help="Skip this many, for the next page."),
    click.option("--radius", "radius_km", type=float, metavar="KM", help="Only items within this distance."),
    click.option("--category", "categories", multiple=True, help="Only this category. Can be repeated."),
    click.option("--max-price", type=float, help="Only items known to cost this or less."),
    click.option("--open-now/--any-hours", default=True, help="Leave out what is closed (the default), or keep it."),
    click.option("--exclude", multiple=True, metavar="ITEM", help="Leave this item out. Can be repeated."),
    click.option(
        "--repeats/--no-repeats", default=None, help="Whether known items may come again. Default: as trained."
    ),
    pairs_option("--repeats-in", "repeats_by_category", click.BOOL, "CATEGORY=yes|no", "The same for one category."),
    pairs_option("--tilt", "tilt", click.FLOAT, "CRITERION=FACTOR", "Weigh a criterion: 0 ignores it, 2 doubles it."),
    click.option("--link-kbps", type=float, help="The speed of the link; 0 for none."),
    click.option("--memory-mb", type=float, help="The memory of the device."),
)
