"""NDCG@10 of the default model, through `train` and `recommend` with default settings.

    python -m benchmarks.ranking FOLDER...

A FOLDER has import files, queries.csv, the item chosen at each query in answers.csv, and a task.json whose `repeats`
says whether a known item may be the answer.
"""

import argparse
import io
import json
import math
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

from pocketrec_server.importing.rows import files_in
from pocketrec_shared.cli.tables import echo_table


def answers(folder):
    return pl.read_csv(folder / "answers.csv", infer_schema=False)["item"].to_list()


def repeats(folder):
    return json.loads((folder / "task.json").read_text())["repeats"]


def ndcg(lists, chosen):
    gains = [
        1 / math.log2(top.index(item) + 2) if item in top[:10] else 0 for top, item in zip(lists, chosen, strict=True)
    ]
    return sum(gains) / len(gains)


def measure(folder):
    with tempfile.TemporaryDirectory() as data:

        def server(*arguments):
            started = time.perf_counter()
            command = [sys.executable, "-m", "pocketrec_server.cli", "--data", data, *arguments]
            return subprocess.run(command, check=True, capture_output=True).stdout, time.perf_counter() - started

        for kind, path in files_in(folder).items():
            server("import", kind, path)
        _, train_s = server("train", "--repeats" if repeats(folder) else "--no-repeats")
        output, recommend_s = server("recommend", folder / "queries.csv", "-k", "10")
    chosen = answers(folder)
    lists = [[] for _ in chosen]
    for query, item in pl.read_csv(io.BytesIO(output), infer_schema=False).select("query", "item").iter_rows():
        lists[int(query) - 1].append(item)
    return folder.name, f"{ndcg(lists, chosen):.4f}", f"{train_s:.0f}", f"{recommend_s / len(chosen) * 1e3:.1f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    echo_table(
        ("task", "NDCG@10", "train, s", "ms a query"), [measure(folder) for folder in parser.parse_args().folders]
    )
