"""The miners beside pyfim's FP-growth and PAMI's EFIM, on one thread. Each pair of answers must be equal.

The files are from the SPMF and FIMI collections.
"""

import contextlib
import io
import os
import tempfile
from functools import partial
from pathlib import Path

os.environ["POLARS_MAX_THREADS"] = "1"

import fim
from PAMI.highUtilityPattern.basic.EFIM import EFIM

from benchmarks.figures import Figure, find, medians_s, whole_process
from pocketrec_server.importing.spmf import read_spmf
from pocketrec_server.learning.patterns.frequent import frequent_itemsets
from pocketrec_server.learning.patterns.utility import top_utility_itemsets
from tests.support.server_cli import Operator

FREQUENT = (("chess.txt", 1918), ("chess.txt", 1598), ("retail.dat", 89), ("retail.dat", 9))
UTILITY = (("foodmart_utility.txt", 100), ("foodmart_utility.txt", 1000), ("chess_utility_spmf.txt", 100))


def figures(folders):
    for name, support in FREQUENT:
        yield from frequent(find(folders, name), support)
    for name, k in UTILITY:
        yield utility(find(folders, name), k)
    del os.environ["POLARS_MAX_THREADS"]
    with tempfile.TemporaryDirectory() as scratch:
        server = Operator(Path(scratch) / "server")
        for miner, option, cases in ("frequent", "--min-support", FREQUENT), ("utility", "-k", UTILITY):
            for name, amount in cases:
                command = server.command("mine", miner, find(folders, name), option, amount)
                run = partial(whole_process, *command, NUMBA_CACHE_DIR=scratch)
                first = ("the first run, which compiles", run()[0]) if (name, amount) == cases[0] else ()
                yield Figure(f"`mine {miner} {name} {option} {amount}`", run()[0], "s", *first)


def by_name(found, names):
    return {frozenset(names[x] for x in items): value for items, value in found}


def frequent(path, support):
    """Each starts from baskets in memory, in its own form. pyfim is also timed making no tuples, only counts."""
    text = path.read_text()
    baskets, names = read_spmf(text, with_utilities=False)
    lists = [[int(word) for word in line.split()] for line in text.splitlines() if line.strip()]
    ours, peer = partial(frequent_itemsets, baskets, support), partial(fim.fpgrowth, lists, supp=-support)
    found = ours()
    # pyfim leaves out itemsets that are in every basket.
    expected = {frozenset(map(str, items)): count for items, count in peer()}
    assert {items: n for items, n in by_name(found, names).items() if n < len(baskets)} == expected
    del expected
    variants = [partial(peer, algo=algo, report=report) for report in "a#" for algo in "sc"]
    ours_ms, *theirs_ms = (1000 * seconds for seconds in medians_s(3, ours, *variants))
    work = f"FP-growth, {path.name} at {support:,} ({len(found):,} itemsets)"
    yield Figure(work, ours_ms, "ms", "pyfim", min(theirs_ms[:2]), faster=2)
    yield Figure(work, ours_ms, "ms", "pyfim, only counting", min(theirs_ms[2:]))


def utility(path, k):
    """Both start from the file. EFIM is told the k-th best utility, which a top-k search has to find."""

    def mine():
        baskets, names = read_spmf(path.read_text(), with_utilities=True)
        return top_utility_itemsets(baskets, k), names

    found, names = mine()
    miner = EFIM(str(path), int(found.value[-1]), " ")
    with contextlib.redirect_stdout(io.StringIO()):
        (theirs_s,), (ours_s,) = medians_s(1, miner.mine), medians_s(5, mine)
    theirs = miner.getPatterns()
    assert by_name(found, names).items() <= {frozenset(key.split()): int(v) for key, v in theirs.items()}.items()
    assert sum(int(value) > found.value[-1] for value in theirs.values()) == (found.value > found.value[-1]).sum()
    return Figure(f"top {k:,} by utility, {path.name}", 1000 * ours_s, "ms", "EFIM", 1000 * theirs_s, faster=10)
