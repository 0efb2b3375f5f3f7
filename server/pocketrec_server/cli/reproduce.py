"""`reproduce`."""

from collections.abc import Callable, Iterator
from pathlib import Path

import click

from pocketrec_server.cli.evaluate import out_option
from pocketrec_server.cli.progress import shown_progress
from pocketrec_server.evaluation import read
from pocketrec_server.importing.errors import TableError
from pocketrec_server.importing.layouts import EVENTS, TRUST, Layout
from pocketrec_server.importing.tables import ReadOptions, Source, read_table
from pocketrec_server.learning.evaluation import papers
from pocketrec_server.learning.progress import Progress

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.group()
def reproduce() -> None:
    """Run a paper's experiment on your own copy of its data, as its publisher gives it or in the import format."""


@reproduce.command()
@click.argument("ratings", type=_FILE)
@click.argument("trust", type=_FILE)
@out_option
def trustsvd(ratings: Path, trust: Path, out: Path | None) -> None:
    """TrustSVD on FilmTrust: ratings.txt and trust.txt."""
    data, _ = read(_table(ratings, EVENTS, "user,item,rating"), trust=_table(trust, TRUST, "user,trusted"))
    _show(lambda progress: papers.trustsvd(data, progress), out)


@reproduce.command("trust-k")
@click.argument("ratings", type=_FILE)
@out_option
def trust_k(ratings: Path, out: Path | None) -> None:
    """Trust-k on MovieLens 100K: u.data."""
    data, _ = read(_table(ratings, EVENTS, "user,item,rating"))
    _show(lambda progress: papers.trust_k(data, progress), out)


@reproduce.command("tag-fusion")
@click.argument("events", type=_FILE)
@click.argument("tags", type=_FILE)
@out_option
def tag_fusion(events: Path, tags: Path, out: Path | None) -> None:
    """Tag-aware fusion on HetRec's Last.fm: user_artists.dat and user_taggedartists.dat."""
    data, _ = read(events, tags=tags)
    _show(lambda progress: papers.tag_fusion(data, progress), out)


@reproduce.command("location-trust")
@click.argument("events", type=_FILE)
@click.argument("trust", type=_FILE)
@click.option("--test", type=_FILE, help="Your own held-out check-ins, instead of the last fifth in time.")
@out_option
def location_trust(events: Path, trust: Path, test: Path | None, out: Path | None) -> None:
    """Location and social trust on Gowalla: check-ins and friends, in the import format."""
    data, held = read(events, test, trust=trust)
    _show(lambda progress: papers.location_trust(data, progress, held), out)


def _table(path: Path, layout: Layout, published_columns: str) -> Source:
    """The publishers' files have no header."""
    try:
        return read_table(path, layout, ReadOptions()).frame
    except TableError:
        return read_table(path, layout, ReadOptions(columns=published_columns.split(","))).frame


def _show(experiments: Callable[[Progress], Iterator[papers.Experiment]], out: Path | None) -> None:
    if out:
        out.mkdir(parents=True, exist_ok=True)
    with shown_progress() as progress:
        finished = list(experiments(progress))
    for name, report, metrics in finished:
        click.echo(f"# {name}\n\n{report.table(metrics)}\n")
        if out:
            report.save(out, name)
