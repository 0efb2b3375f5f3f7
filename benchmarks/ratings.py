"""The default rating predictor beside myFM, on one thread. Then `predict` and `evaluate`, as users call them.

A task's folder has events.csv to learn from, queries.csv with their ratings in answers.csv, and any items.csv and
trust.csv. myFM gets the ids, who rated what, trust, tags, the context and the day.
"""

import tempfile
import time
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import myfm
import numpy as np
import polars as pl
from scipy import sparse
from threadpoolctl import threadpool_limits

from benchmarks.figures import Figure, find, medians_s, whole_process
from pocketrec_server.evaluation import evaluate
from pocketrec_server.importing.datasets import read_split
from pocketrec_server.learning.dataset import NO_TIME
from pocketrec_server.learning.models.base import Cases
from pocketrec_server.learning.models.feedback import table
from pocketrec_server.learning.ratings.model import BayesianRatings
from pocketrec_server.learning.ratings.sampler import Effort
from tests.support.server_cli import Operator

EVALUATIONS = {
    "depaul": ("default", "als"),
    "ml100k": ("mf", "svdpp", "als", "user-knn", "item-knn"),
    "lastfm": ("als", "item-knn"),
    "jester": ("mf",),
}


def figures(folders):
    with threadpool_limits(1):
        for name in "depaul", "filmtrust", "ml100k":
            yield from beside_myfm(name, read_task(find(folders, name)))
    with tempfile.TemporaryDirectory() as scratch:
        for name in "ml100k", "jester":
            yield predicting(find(folders, name), Operator(Path(scratch) / name))
        # Compiles the loops.
        evaluate(find(folders, "depaul") / "events.csv", sorted({*chain(*EVALUATIONS.values())}), folds=2)
        for name, models in EVALUATIONS.items():
            yield from evaluating(find(folders, name), models, Operator(Path(scratch) / "evaluate"))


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
    """myFM's RMSE, and the seconds of its fit."""
    events, n_users, n_items = data.events, len(data.users), len(data.items)
    train, test = events.take(slice(n_train)), events.take(slice(n_train, None))

    def spread(block):
        return sparse.diags_array(np.maximum(block.sum(axis=1), 1) ** -0.5) @ block

    def one_hot(column):
        values, codes = np.unique(column, return_inverse=True)
        return table(np.arange(len(codes)), codes, (len(codes), len(values)))

    rated = table(train.user, train.item, (n_users, n_items))
    users, items = [sparse.eye_array(n_users), spread(rated)], [sparse.eye_array(n_items), spread(rated.T)]
    if len(data.trust):
        users.append(spread(table(data.trust.user, data.trust.trusted, (n_users, n_users))))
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


def beside_myfm(name, task):
    """For each of myFM's ranks, the shortest run of 20, 40, 80... sweeps as accurate. The worse ratio counts."""
    rank = Effort.for_size(task[1]).rank
    pocketrec(*task, Effort(4, rank))  # Loads the compiled loops.
    default_error, default_s = pocketrec(*task)
    races = []
    for goal, theirs_s in (peer(*task, peer_rank) for peer_rank in (10, 32)):
        assert default_error <= goal, f"myFM is more accurate on {name}"
        runs = (pocketrec(*task, Effort(sweeps, rank)) for sweeps in (20, 40, 80, 160))
        ours_s = next((seconds for error, seconds in runs if error <= goal), default_s)
        races.append(Figure(f"bayes to RMSE {goal:.4f}, {name}", ours_s, "s", "myFM", theirs_s, faster=3))
    yield min(races, key=lambda race: race.theirs / race.ours)
    yield Figure(f"bayes as it ships, RMSE {default_error:.4f}, {name}", default_s, "s")


def predicting(folder, server):
    server("import", "events", folder / "events.csv")
    server("train", "--model", "popularity")  # It ships with the default rating predictor, and is quick to make.
    seconds, _ = whole_process(*server.command("predict", folder / "queries.csv"))
    return Figure(f"`predict`, {len(pl.read_csv(folder / 'queries.csv')):,} rows of {folder.name}", seconds, "s")


def evaluating(folder, models, server):
    """The default split, with the baselines."""
    events, work = folder / "events.csv", f"{', '.join(models)} on {folder.name}"
    command = server.command("evaluate", events, *(f"--model={model}" for model in models))
    yield Figure(f"`evaluate`, {work}", whole_process(*command)[0], "s")
    yield Figure(f"evaluate(), {work}", *medians_s(1, partial(evaluate, events, models)), "s")
