"""`evaluate`."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from pocketrec_server.cli.progress import shown_progress
from pocketrec_server.cli.reading import TABLE, read_options, source
from pocketrec_server.importing.options import ReadOptions
from pocketrec_server.learning.evaluation.plan import SIGNALS, SPLITS, Plan
from pocketrec_server.settings import Settings

_TABLES = ("events", "test", "items", "trust", "tags")

out_option = click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), help="A folder for the report as HTML, CSV and JSON."
)


@click.command()
@click.argument("events", required=False, type=click.Path(exists=True, allow_dash=True, path_type=Path))
@click.option("--test", type=TABLE, help="Your own held-out events. All of EVENTS is then trained on.")
@click.option("--items", type=TABLE, help="The catalogue.")
@click.option("--trust", type=TABLE, help="Who trusts whom.")
@click.option("--tags", type=TABLE, help="Who gave which item which tag.")
@click.option(
    "--model",
    "-m",
    "models",
    multiple=True,
    metavar="NAME",
    help="A name with any settings (mf,factors=20), FILE.py:Class, or all. Can be repeated.",
)
@click.option("--split", type=click.Choice(SPLITS), help="Default: time where events have one, else k-fold.")
@click.option("--folds", type=int, help="Default: 5 for k-fold, else 1.")
@click.option("--test-share", default=Plan.test_share, show_default=True, help="Of events (time) or cold users.")
@click.option("--given", default=Plan.given, show_default=True, help="How many events a cold user keeps.")
@click.option("--task", type=click.Choice(["rating", "ranking"]), help="Judge only predictions, or only lists.")
@click.option(
    "-k", type=int, multiple=True, default=Plan.k, help="The length of lists, 10 by default. Can be repeated."
)
@click.option("--threshold", type=float, help="The least relevant rating. Default: three quarters up the scale.")
@click.option("--repeats/--no-repeats", default=None, help="Whether known items may come again.")
@click.option("--per", type=click.Choice(["context", "user"]), default=Plan.per, help="What gets a list of its own.")
@click.option("--max-lists", default=Plan.max_lists, show_default=True, help="Past this, a sample is judged.")
@click.option("--remove", type=click.Choice(SIGNALS), multiple=True, help="Also run without this. Can be repeated.")
@click.option("--shuffle", type=click.Choice(SIGNALS), multiple=True, help="Also run with this shuffled.")
@click.option("--tune", default=Plan.tune, metavar="N", help="Let each model try N settings on validation data.")
@click.option("--metric", metavar="NAME", help="What to tune and compare on, such as mae or recall@10.")
@click.option("--release-size/--no-release-size", default=True, help="Build each model's release to measure it.")
@click.option("--seed", default=Plan.seed, help="The same seed and data give the same figures.")
@click.option("--format", "form", type=click.Choice(["table", "csv", "json", "html"]), default="table")
@out_option
@read_options
@click.pass_obj
def evaluate(
    settings: Settings, /, models: tuple[str, ...], form: str, out: Path | None, reading: ReadOptions, **options: Any
) -> None:
    """Compare models, and the baselines, on held-out events.

    EVENTS is a file, or a folder with events, items, trust and tags files. Without it the stored data is used.
    """
    from pocketrec_server.evaluation import read
    from pocketrec_server.importing.datasets import stored_dataset
    from pocketrec_server.importing.rows import files_in
    from pocketrec_server.learning.evaluation.run import DEFAULT_MODELS, run
    from pocketrec_server.learning.models.registry import MODELS

    plan = Plan(**{field.name: options[field.name] for field in fields(Plan)})
    tables = {name: options[name] for name in _TABLES if options[name]}
    if tables and "events" not in tables:
        raise click.UsageError(f"--{next(iter(tables))} goes with a file of EVENTS")
    if tables and tables["events"].is_dir():
        tables = files_in(tables.pop("events")) | tables
    if out:
        out.mkdir(parents=True, exist_ok=True)
    if tables:
        data, held = read(**({"events": None} | {name: source(path) for name, path in tables.items()}), reading=reading)
    else:
        from pocketrec_server.store.database import Store

        with Store(settings) as store:
            data, held = stored_dataset(store), None
    names = [name for model in models or DEFAULT_MODELS for name in (MODELS if model == "all" else [model])]
    with shown_progress() as progress:
        report = run(data, list(dict.fromkeys(names)), plan, progress, held)
    click.echo(getattr(report, form)().rstrip("\n"))
    if out:
        report.save(out)
    failures = [f"{name} failed: {result.error}" for name, result in report.results.items() if result.error]
    if len(failures) >= len(set(names)):
        raise click.ClickException("; ".join(failures))
    for failure in failures if form != "table" else ():
        click.echo(failure, err=True)
