"""`mine frequent`, `mine rules` and `mine utility`."""

import math
from collections import deque
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import Any

import click
import numpy as np
import polars as pl

from pocketrec_server.cli.reading import TABLE, source
from pocketrec_server.importing.errors import TableError
from pocketrec_server.importing.formulas import as_text
from pocketrec_server.importing.spmf import read_spmf
from pocketrec_server.importing.tables import read_text
from pocketrec_server.learning.dataset import Array
from pocketrec_server.learning.patterns.baskets import DEFAULT_GAP_S, Baskets, priced_baskets
from pocketrec_server.learning.patterns.frequent import frequent_itemsets
from pocketrec_server.learning.patterns.itemsets import Itemsets, MiningError
from pocketrec_server.learning.patterns.rules import association_rules
from pocketrec_server.learning.patterns.utility import MAX_K, top_utility_itemsets, windows
from pocketrec_server.settings import Settings
from pocketrec_shared.cli.options import stacked

_ROWS_AT_ONCE = 200_000
_COUNT = click.IntRange(1, 2**31 - 1)


class _Amount(click.ParamType[Fraction | int]):
    """A share, as 0.05 or 5%, is a `Fraction`. If `counts`, 1 or more without a per cent sign is a count."""

    name = "number"

    def __init__(self, counts: bool) -> None:
        self._counts = counts

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Fraction | int:
        text = str(value).strip()
        try:
            # Exact, so that 7% of 100 baskets is 7 and not a hair more.
            number = Fraction(str(float(text.removesuffix("%")))) / (100 if text.endswith("%") else 1)
        except ValueError:
            self.fail(f"{text!r} is not a number", param, ctx)
        if self._counts and number >= 1 and not text.endswith("%"):
            return math.ceil(number)
        if not 0 <= number <= 1 or (self._counts and not number):
            kinds = "a number of baskets, or a share" if self._counts else "a share"
            self.fail(f"{text} is out of range: give {kinds} such as 0.05 or 5%", param, ctx)
        return number


_from_baskets = stacked(
    click.argument("file", type=TABLE, required=False),
    click.option("--max-size", type=_COUNT, metavar="N", help="The most items in an itemset."),
    click.option(
        "--gap-minutes",
        type=click.IntRange(0, 10**9),
        default=DEFAULT_GAP_S // 60,
        show_default=True,
        metavar="N",
        help="For stored events: a longer pause starts a new basket.",
    ),
    click.option("--encoding", metavar="NAME", help="For a FILE that is not UTF-8 and has no BOM."),
)
_min_support = click.option(
    "--min-support", type=_Amount(counts=True), required=True, help="Baskets: a count, or a share such as 0.05 or 5%."
)


@click.group()
def mine() -> None:
    """Find patterns in the stored events, or in a FILE in SPMF's format. They are written as CSV.

    A FILE has a basket a line: its items, as in 3 5 8, or items:total:utilities, as in 3 5 8:60:10 20 30.
    """


@mine.command()
@_min_support
@_from_baskets
def frequent(min_support: Fraction | int, max_size: int | None, **origin: Any) -> None:
    """Every itemset that is in enough baskets, by FP-growth."""
    baskets, names = _baskets(with_utilities=False, **origin)
    found = _frequent(baskets, min_support, max_size)
    _write(len(found), lambda rows: {"items": _joined(found, names, rows), "support": found.value[rows]})


@mine.command()
@_min_support
@click.option("--min-confidence", type=_Amount(counts=False), default="0.5", show_default=True, help="A share.")
@_from_baskets
def rules(min_support: Fraction | int, min_confidence: Fraction, max_size: int | None, **origin: Any) -> None:
    """Association rules: baskets with these items tend to have those."""
    baskets, names = _baskets(with_utilities=False, **origin)
    sets = _frequent(baskets, min_support, max_size)
    found = association_rules(sets, len(baskets), float(min_confidence))
    _write(
        len(found),
        lambda rows: {
            "antecedent": _joined(sets, names, found.antecedent[rows]),
            "consequent": _joined(sets, names, found.consequent[rows]),
            "support": found.support[rows],
            "confidence": found.confidence[rows].round(6),
            "lift": found.lift[rows].round(6),
        },
    )


@mine.command()
@click.option("-k", type=click.IntRange(1, MAX_K), default=10, show_default=True, help="How many itemsets.")
@click.option("--window", type=_COUNT, metavar="N", help="Use only the latest N batches.")
@click.option("--batch-size", type=_COUNT, metavar="N", help="Baskets in a batch of the window.  [default: 1]")
@click.option("--each-window", is_flag=True, help="Answer after every batch, with its number in a first column.")
@_from_baskets
def utility(
    k: int, window: int | None, batch_size: int | None, each_window: bool, max_size: int | None, **origin: Any
) -> None:
    """The itemsets of the highest utility. For stored events that is count times price; no price counts as 1."""
    if window is None and (batch_size or each_window):
        raise click.UsageError("--batch-size and --each-window need --window")
    baskets, names = _baskets(with_utilities=True, **origin)
    spans = enumerate([baskets] if window is None else windows(baskets, batch_size or 1, window), 1)
    for batch, span in spans if each_window else deque(spans, 1):
        found = top_utility_itemsets(span, k, max_size)
        columns = {"items": _joined(found, names, np.arange(len(found))), "utility": found.value}
        numbered = {"batch": np.full(len(found), batch)} if each_window else {}
        _emit(numbered | columns, header=batch == 1 or not each_window)


def _baskets(
    file: Path | None, gap_minutes: int, encoding: str | None, with_utilities: bool
) -> tuple[Baskets, pl.Series]:
    if file is not None:
        try:
            baskets, names = read_spmf(read_text(source(file), encoding), with_utilities)
        except TableError as error:
            raise TableError(f"{file}: {error}") from error
    else:
        # A file needs no database, nor the time to import its libraries.
        from pocketrec_server.importing.datasets import stored_dataset
        from pocketrec_server.store.database import Store

        settings: Settings = click.get_current_context().obj
        with Store(settings) as store:
            baskets, names = priced_baskets(stored_dataset(store), gap_minutes * 60)
        if not len(baskets):
            raise MiningError("no stored event is a named person's choice: import events, or name a file of baskets")
    return baskets, pl.Series(names, dtype=pl.String)


def _frequent(baskets: Baskets, min_support: Fraction | int, max_size: int | None) -> Itemsets:
    count = min_support if isinstance(min_support, int) else math.ceil(min_support * len(baskets))
    found = frequent_itemsets(baskets, count, max_size)
    click.echo(f"{len(found):,} itemsets are in {count:,} or more of {len(baskets):,} baskets.", err=True)
    return found


def _joined(sets: Itemsets, names: pl.Series, rows: Array) -> pl.Series:
    """The names of each itemset's items, joined by spaces."""
    sizes = sets.start[rows + 1] - sets.start[rows]
    ends = np.cumsum(sizes)
    entries = np.arange(sizes.sum()) + np.repeat(sets.start[rows] - ends + sizes, sizes)
    words = names[sets.item[entries]]
    # Cutting up one long text takes a third of the time of joining many short ones.
    edges = np.append(0, np.cumsum(words.str.len_bytes().to_numpy() + 1, dtype=np.int64))[np.append(0, ends)]
    text = pl.lit(words.str.join(" ").cast(pl.Binary))
    cut = text.bin.slice(pl.Series(edges[:-1]), pl.Series(np.diff(edges) - 1)).cast(pl.String)
    return pl.select(items=cut).select(as_text(pl.col("items"))).to_series()


def _write(n_rows: int, columns_of: Callable[[Array], dict[str, Any]]) -> None:
    for first in range(0, max(n_rows, 1), _ROWS_AT_ONCE):
        _emit(columns_of(np.arange(first, min(first + _ROWS_AT_ONCE, n_rows))), header=not first)


def _emit(columns: dict[str, Any], header: bool) -> None:
    click.echo(pl.DataFrame(columns).write_csv(include_header=header, float_scientific=False).encode(), nl=False)
