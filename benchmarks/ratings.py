"""The default rating predictor beside myFM, on one thread.

    python -m benchmarks.ratings FOLDER...

A FOLDER has events.csv to learn from, queries.csv with their ratings in answers.csv, and any items.csv and trust.csv.
myFM gets the ids, who rated what, trust, tags, the context and the day, and the better of two ranks on the answers.
"To its RMSE" is the shortest of PocketRec's runs of 20, 40, 80... sweeps that is as accurate.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import myfm
import numpy as np
import polars as pl
from scipy import sparse
from threadpoolctl import threadpool_limits

from pocketrec_server.importing.datasets import read_split
from pocketrec_server.learning.dataset import NO_TIME
from pocketrec_server.learning.models.base import Cases
from pocketrec_server.learning.ratings.model import BayesianRatings
from pocketrec_server.learning.ratings.observed import incidence
from pocketrec_server.learning.ratings.sampler import Effort
from pocketrec_shared.cli.tables import echo_table


def read_task(folder):
    queries, answers = (pl.read_csv(folder / f"{name}.csv", infer_schema=False) for name in ("queries", "answers"))
    extras = [path if path.exists() else None for path in (folder / "items.csv", folder / "trust.csv")]
    return read_split(folder / "events.csv", queries.with_columns(answers["rating"]), *extras)


def rmse(guesses, events):
    return float(np.sqrt(np.mean((guesses - events.rating) ** 2)))


def pocketrec(data, n_train, effort=None):
    data = data.with_clock_context()
    model, test = BayesianRatings(), data.events.take(slice(n_train, None))
    model.effort = effort
    started = time.process_time()
    model.fit(replace(data, events=data.events.take(slice(n_train))))
    seconds = time.process_time() - started
    return rmse(model.predict(Cases.of(test), test.item), test), seconds


def peer(data, n_train, rank):
    events, n_users, n_items = data.events, len(data.users), len(data.items)
    train, test = events.take(slice(n_train)), events.take(slice(n_train, None))

    def spread(block):
        return sparse.diags_array(np.maximum(block.sum(axis=1), 1) ** -0.5) @ block

    def one_hot(column):
        values, codes = np.unique(column, return_inverse=True)
        return incidence(np.arange(len(codes)), codes, len(codes), len(values))

    rated = incidence(train.user, train.item, n_users, n_items)
    users, items = [sparse.eye_array(n_users), spread(rated)], [sparse.eye_array(n_items), spread(rated.T)]
    if len(data.trust):
        users.append(spread(incidence(data.trust.user, data.trust.trusted, n_users, n_users)))
    if tags := sorted({tag for item in data.items for tag in item.tags}):
        items.append(sparse.csr_array([[float(tag in item.tags) for tag in tags] for item in data.items]))
    days = [events.time_s // 86400] if (events.time_s != NO_TIME).any() else []
    context = sparse.csr_matrix(
        sparse.hstack([sparse.csr_array((len(events), 0)), *map(one_hot, [*events.context.T, *days])]), dtype=float
    )
    sides = [sparse.csr_matrix(sparse.hstack(side), dtype=float) for side in (users, items)]
    groups = [block.shape[1] for block in (context, *users, *items) if block.shape[1]]

    def relations(rows):
        return [myfm.RelationBlock(rows.user, sides[0]), myfm.RelationBlock(rows.item, sides[1])]

    model = myfm.MyFMRegressor(rank=rank, random_seed=0)
    started = time.process_time()
    model.fit(
        context[:n_train],
        train.rating.astype(float),
        relations(train),
        group_shapes=groups,
        n_iter=200,
        n_kept_samples=190,
    )
    seconds = time.process_time() - started
    guesses = model.predict(context[n_train:], relations(test)).clip(train.rating.min(), train.rating.max())
    return rmse(guesses, test), seconds


def compare(folder):
    task = read_task(folder)
    rank = Effort.for_size(task[1]).rank
    pocketrec(*task, Effort(4, rank))  # Loads the compiled loops.
    error, seconds = pocketrec(*task)
    peer_error, peer_seconds = min(peer(*task, rank) for rank in (10, 32))
    runs = (pocketrec(*task, Effort(sweeps, rank)) for sweeps in (20, 40, 80, 160, 320))
    enough = next((seconds for error, seconds in runs if error <= peer_error), np.inf)
    figures = f"{error:.4f}", f"{seconds:.2f}", f"{peer_error:.4f}", f"{peer_seconds:.2f}", f"{enough:.2f}"
    return folder.name, *figures, f"{peer_seconds / enough:.1f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    with threadpool_limits(1):
        rows = [compare(folder) for folder in parser.parse_args().folders]
    echo_table(["data", "RMSE", "fit s", "myFM RMSE", "myFM fit s", "to its RMSE s", "ratio"], rows)
