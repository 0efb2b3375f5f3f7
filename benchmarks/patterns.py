"""The miners beside pyfim's FP-growth and PAMI's EFIM, on one thread. Each pair of answers must be equal.

    python -m benchmarks.patterns FOLDER

FOLDER has chess.txt, retail.dat, chess_utility_spmf.txt and foodmart_utility.txt, from the SPMF and FIMI collections.
"""

import argparse
import contextlib
import io
import os
import time
from pathlib import Path

os.environ["POLARS_MAX_THREADS"] = "1"

import fim
from PAMI.highUtilityPattern.basic.EFIM import EFIM

from pocketrec_server.importing.spmf import read_spmf
from pocketrec_server.learning.patterns.frequent import frequent_itemsets
from pocketrec_server.learning.patterns.utility import top_utility_itemsets
from pocketrec_shared.cli.tables import echo_table

FREQUENT = (("chess.txt", 1918), ("chess.txt", 1598), ("retail.dat", 89), ("retail.dat", 9))
UTILITY = (("foodmart_utility.txt", 100), ("foodmart_utility.txt", 1000), ("chess_utility_spmf.txt", 100))


def best_of(repeats, work):
    seconds = []
    for _ in range(repeats):
        started = time.process_time()
        result = work()
        seconds.append(time.process_time() - started)
    return min(seconds), result


def by_name(found, names):
    return {frozenset(names[x] for x in items): value for items, value in found}


def frequent(path, support):
    """Each starts from baskets in memory, in its own form. pyfim is also timed making no tuples, only counts."""
    text = path.read_text()
    baskets, names = read_spmf(text, with_utilities=False)
    lists = [[int(word) for word in line.split()] for line in text.splitlines() if line.strip()]
    ours, found = best_of(5, lambda: frequent_itemsets(baskets, support))
    peer, theirs = min(
        (best_of(3, lambda algo=algo: fim.fpgrowth(lists, supp=-support, algo=algo)) for algo in "sc"),
        key=lambda timed: timed[0],
    )
    counting = min(best_of(3, lambda a=a: fim.fpgrowth(lists, supp=-support, algo=a, report="#"))[0] for a in "sc")
    # pyfim leaves out itemsets that are in every basket.
    expected = {frozenset(map(str, items)): count for items, count in theirs}
    assert {items: n for items, n in by_name(found, names).items() if n < len(baskets)} == expected
    return path.name, support, len(found), f"{ours:.3f}", f"{peer:.3f}", f"{peer / ours:.1f}", f"{counting / ours:.1f}"


def utility(path, k):
    """Both start from the file. EFIM is told the k-th best utility, which a top-k search has to find."""

    def mine():
        baskets, names = read_spmf(path.read_text(), with_utilities=True)
        return top_utility_itemsets(baskets, k), names

    def efim():
        miner = EFIM(str(path), int(found.value[-1]), " ")
        with contextlib.redirect_stdout(io.StringIO()):
            miner.mine()
        return miner.getPatterns()

    ours, (found, names) = best_of(3, mine)
    peer, theirs = best_of(1, efim)
    assert by_name(found, names).items() <= {frozenset(key.split()): int(v) for key, v in theirs.items()}.items()
    assert sum(int(value) > found.value[-1] for value in theirs.values()) == (found.value > found.value[-1]).sum()
    return path.name, k, f"{ours:.3f}", f"{peer:.3f}", f"{peer / ours:.1f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    echo_table(
        ["data", "support", "itemsets", "PocketRec s", "pyfim s", "ratio", "ratio, pyfim counting only"],
        [frequent(folder / name, support) for name, support in FREQUENT],
    )
    echo_table(["data", "k", "PocketRec s", "EFIM s", "ratio"], [utility(folder / name, k) for name, k in UTILITY])
