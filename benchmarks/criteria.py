"""What each criterion adds to the default model, and what rounding the factors costs.

    python -m benchmarks.criteria FOLDER...

Each figure is the NDCG@10 of a model that was trained anew. A FOLDER is as in benchmarks.ranking.
"""

import argparse
import functools
from pathlib import Path
from unittest import mock

import numpy as np

from benchmarks.ranking import answers, ndcg, repeats
from pocketrec_server.answering import moment_of
from pocketrec_server.importing import layouts
from pocketrec_server.importing.datasets import read_folder
from pocketrec_server.importing.options import AS_IT_COMES
from pocketrec_server.importing.rows import read_queries
from pocketrec_server.learning.export.arrays import eight_bit
from pocketrec_server.learning.export.catalogue import build_catalogue
from pocketrec_server.learning.training import TrainSettings, train
from pocketrec_shared.ranking.query import Query
from pocketrec_shared.ranking.ranker import Ranker


def cases(folder):
    """The user, the moment and the chosen item of each query, by user."""
    rows = read_queries(folder / "queries.csv", layouts.QUERIES, AS_IT_COMES, lambda: None).frame.iter_rows(named=True)
    found = [(row["user"], moment_of(row), item) for row, item in zip(rows, answers(folder), strict=True)]
    return sorted(found, key=lambda case: case[0])


def release(data, **settings):
    trained = train(data, TrainSettings(**settings), lambda step, share: None)
    return trained, Ranker(trained.model, build_catalogue(data, 0))


def quality(asked, person_of):
    person_of = functools.lru_cache(1)(person_of)
    lists = [[line.item for line in person_of(user).recommend(Query(moment))] for user, moment, _ in asked]
    return ndcg(lists, [item for _, _, item in asked])


def unrounded(factors):
    scale = eight_bit(factors)[1]
    return (factors / np.maximum(scale, 1e-30)[:, None]).astype(np.float32), scale


def measure(folder):
    data, asked = read_folder(folder), cases(folder)
    users = {name: index for index, name in enumerate(data.users)}

    def report(label, without=()):
        trained, ranker = release(data, repeats=repeats(folder), without=without)
        figure = quality(asked, lambda user: ranker.person(trained.profile(users[user]) if user in users else None))
        print(f"{folder.name:12} {label:16} {figure:.4f}", flush=True)

    report("as shipped")
    with mock.patch("pocketrec_server.learning.blend.factors.six_bit", unrounded):
        report("float32 factors")
    placed = any(item.lat is not None for item in data.items)
    for criterion in ("taste", "similar", "people", *["habit"] * (placed or repeats(folder)), *["near"] * placed):
        report(f"without {criterion}", (criterion,))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    for folder in parser.parse_args().folders:
        measure(folder)
