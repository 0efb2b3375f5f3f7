"""The commands that ask the installed release."""

import json
from dataclasses import asdict
from typing import Unpack

import click

from pocketrec_agent.cli.options import json_option, moment_options
from pocketrec_agent.moments import Context, Position
from pocketrec_agent.recommender import QueryOptions, Recommender
from pocketrec_agent.settings import Settings
from pocketrec_shared.cli.options import list_options, stacked
from pocketrec_shared.cli.tables import echo_table, printable
from pocketrec_shared.context import normal
from pocketrec_shared.ranking.query import AXES
from pocketrec_shared.ranking.results import Listing
from pocketrec_shared.ranking.wording import distance

asking = stacked(moment_options, list_options, json_option, click.pass_obj)


@click.command()
@asking
def recommend(settings: Settings, k: int, as_json: bool, **options: Unpack[QueryOptions]) -> None:
    """List the best items for here and now. A * marks the skyline: nothing beats that item on every criterion."""
    _show(Recommender(settings).recommend(k, **options), as_json, options["offset"])


@click.command()
@click.option("--criteria", default="match,people,near", show_default=True, help=f"Two or three of {', '.join(AXES)}.")
@asking
def tradeoffs(settings: Settings, criteria: str, k: int, as_json: bool, **options: Unpack[QueryOptions]) -> None:
    """List the items that nothing beats on all of the criteria, thinned to an even spread."""
    names = normal(criteria).replace(",", " ").split()
    _show(Recommender(settings).tradeoffs(names, k, **options), as_json, options["offset"])


@click.command()
@click.argument("words", nargs=-1, required=True)
@asking
def search(settings: Settings, words: tuple[str, ...], k: int, as_json: bool, **options: Unpack[QueryOptions]) -> None:
    """Find items by their title, description and tags."""
    _show(Recommender(settings).search(" ".join(words), k, **options), as_json, options["offset"])


@click.command()
@click.argument("item")
@asking
def similar(settings: Settings, item: str, k: int, as_json: bool, **options: Unpack[QueryOptions]) -> None:
    """List more like ITEM."""
    _show(Recommender(settings).similar(item, k, **options), as_json, options["offset"])


@click.command()
@click.argument("item")
@asking
def together(settings: Settings, item: str, k: int, as_json: bool, **options: Unpack[QueryOptions]) -> None:
    """List what is often chosen together with ITEM."""
    _show(Recommender(settings).together(item, k, **options), as_json, options["offset"])


@click.command("why-not")
@click.argument("item")
@asking
def why_not(settings: Settings, item: str, k: int, as_json: bool, **options: Unpack[QueryOptions]) -> None:
    """Say why `recommend`, with the same flags, leaves ITEM out."""
    answer = Recommender(settings).why_not(item, k, **options)
    click.echo(json.dumps(asdict(answer), indent=2) if as_json else printable(answer.message))


@click.command()
@click.argument("item")
@moment_options
@json_option
@click.pass_obj
def predict(
    settings: Settings, item: str, at: Position | None, time: str | None, context: Context, as_json: bool
) -> None:
    """Predict your rating of ITEM."""
    rating = Recommender(settings).predict(item, at=at, time=time, context=context)
    click.echo(json.dumps({"item": item, "prediction": rating}) if as_json else f"{rating:.4f}")


def _show(listing: Listing, as_json: bool, offset: int) -> None:
    if as_json:
        click.echo(json.dumps([asdict(result) for result in listing], indent=2))
    else:
        rows = [
            (
                f"{rank}{'*' if result.skyline else ''}",
                result.item,
                None if result.title == result.item else result.title,
                None if result.relevance is None else f"{result.relevance:.2f}",
                None if result.distance_km is None else distance(result.distance_km),
                f"{result.score:.2f}",
                ", ".join(result.labels),
                "; ".join(result.reasons),
            )
            for rank, result in enumerate(listing, offset + 1)
        ]
        echo_table(("#", "item", "title", "relevance", "distance", "score", "label", "why"), rows)
    for note in listing.notes:
        click.echo(printable(note), err=True)
