"""Runs PocketRec beside its peers, and prints the ratios. docs/speed.md has the method."""

import compileall
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click

from benchmarks.figures import NoDataError, table_rows
from pocketrec_shared.cli.tables import echo_table

#: Each is a module here with `figures(folders)`, which yields `Figure`s.
BENCHMARKS = ("lists", "factors", "ratings", "patterns", "sync", "importing", "training", "commands", "console")


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(BENCHMARKS))
@click.option(
    "--data",
    "folders",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder with public data sets somewhere below it. May be given several times.",
)
def main(names, folders):
    # Left alone, OpenBLAS picks the kernel that suits this processor.
    for pinned in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(pinned, None)
    # An installed copy has its bytecode.
    for package in ("agent", "server", "shared"):
        compileall.compile_dir(Path(__file__).parents[1] / package, quiet=1)
    missed = False
    for name in names or BENCHMARKS:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as own_process:
            try:
                rows = own_process.submit(table_rows, name, folders).result()
            except NoDataError as error:
                click.echo(f"{name} is left out: {error}", err=True)
                continue
        echo_table((name, "PocketRec", "against", "ratio", "goal"), rows)
        click.echo()
        missed |= any(row[-1].endswith("MISSED") for row in rows)
    sys.exit(missed)


if __name__ == "__main__":
    main()
