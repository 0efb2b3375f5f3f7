"""`recommend` and `predict`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Unpack

import click
import polars as pl

from pocketrec_server.answering import Answerer
from pocketrec_server.cli.reading import TABLE, read_options, source
from pocketrec_server.cli.writing import write_csv
from pocketrec_server.importing import layouts
from pocketrec_server.importing.options import ReadOptions
from pocketrec_server.importing.rows import read_queries
from pocketrec_server.settings import Settings
from pocketrec_server.store.database import Store
from pocketrec_shared.cli.options import list_options
from pocketrec_shared.cli.tables import printable
from pocketrec_shared.context import normal
from pocketrec_shared.options import ListOptions, build_query
from pocketrec_shared.ranking.query import AXES, SKYLINE, Moment
from pocketrec_shared.ranking.ranker import Person
from pocketrec_shared.ranking.results import Listing

_NOTES_SHOWN = 8


@click.command()
@click.argument("queries", type=TABLE)
@list_options
@click.option("--tradeoffs", metavar="CRITERIA", help=f"The whole skyline over two or three of {', '.join(AXES)}.")
@click.option("--search", metavar="TEXT", help="Items that match this text.")
@click.option("--similar", metavar="ITEM", help="More like this item.")
@click.option("--together", metavar="ITEM", help="What is often chosen with this item.")
@click.option("--why-not", metavar="ITEM", help="Instead of each list, why this item is not on it.")
@read_options
@click.pass_obj
def recommend(
    settings: Settings,
    /,
    queries: Path,
    k: int,
    tradeoffs: str | None,
    search: str | None,
    similar: str | None,
    together: str | None,
    why_not: str | None,
    reading: ReadOptions,
    **options: Unpack[ListOptions],
) -> None:
    """Write a list for each row of QUERIES, as CSV: the list that the person's device would give.

    QUERIES has the column user, and may have time, timezone, lat, lon and context. - is standard input.
    """
    if sum(view is not None for view in (tradeoffs, search, similar, together, why_not)) > 1:
        raise click.UsageError("Pass only one of --tradeoffs, --search, --similar, --together and --why-not.")
    axes = SKYLINE if tradeoffs is None else normal(tradeoffs).replace(",", " ").split()

    def listing(person: Person, moment: Moment) -> Listing:
        query = build_query(moment, k, **options)
        for subject, view in ((search, person.search), (similar, person.similar), (together, person.together)):
            if subject is not None:
                return view(subject, query)
        return person.recommend(query) if tradeoffs is None else person.tradeoffs(query, axes)

    def absence(person: Person, moment: Moment) -> tuple[Any, ...]:
        found = person.why_not(why_not or "", build_query(moment, k, **options))
        return found.item, found.rank, "|".join(found.limits) or None, "|".join(found.beaten_by) or None, found.message

    with _asking(settings, queries, layouts.QUERIES, reading) as (answerer, asked):
        if why_not is None:
            _write_lists(answerer.answers(asked, listing), axes, options["offset"])
        else:
            rows = ((number, *row) for number, row in enumerate(answerer.answers(asked, absence), 1))
            write_csv(("query", "item", "rank", "limits", "beaten_by", "message"), rows)


@click.command()
@click.argument("queries", type=TABLE)
@read_options
@click.pass_obj
def predict(settings: Settings, queries: Path, reading: ReadOptions) -> None:
    """Write the rating that each row's user would give its item, as CSV. Rows may have a time and context."""
    with _asking(settings, queries, layouts.RATING_QUERIES, reading) as (answerer, asked):
        write_csv(("query", "prediction"), enumerate(answerer.predictions(asked).tolist(), 1))


@contextmanager
def _asking(
    settings: Settings, queries: Path, layout: layouts.Layout, reading: ReadOptions
) -> Iterator[tuple[Answerer, pl.DataFrame]]:
    with Store(settings) as store, store.read() as connection:
        answerer = Answerer(connection)
        yield answerer, read_queries(source(queries), layout, reading, answerer.common_zone).frame


def _write_lists(listings: Iterable[Listing], axes: Sequence[str], offset: int) -> None:
    notes: Counter[str] = Counter()
    first_noted: dict[str, int] = {}

    def rows() -> Iterator[tuple[Any, ...]]:
        for number, listing in enumerate(listings, 1):
            for note in listing.notes:
                notes[note] += 1
                first_noted.setdefault(note, number)
            for rank, line in enumerate(listing, offset + 1):
                words = "; ".join(line.reasons) or None, "; ".join(line.labels) or None
                facts = line.title, line.category, line.distance_km, line.price, line.open, line.relevance
                criteria = (line.criteria[axis] for axis in axes)
                yield number, rank, line.item, line.score, line.skyline, line.fallback, *words, *facts, *criteria

    header = ("query", "rank", "item", "score", "skyline", "fallback", "reasons", "labels", "title", "category")
    write_csv((*header, "distance_km", "price", "open", "relevance", *(f"{axis}_score" for axis in axes)), rows())
    for note, count in notes.most_common(_NOTES_SHOWN):
        others = f" and {count - 1:,} more" if count > 1 else ""
        click.echo(f"query {first_noted[note]}{others}: {printable(note)}", err=True)
    if len(notes) > _NOTES_SHOWN:
        click.echo(f"There are {len(notes) - _NOTES_SHOWN:,} other notes.", err=True)
