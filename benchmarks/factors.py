"""The factor and neighbour models beside implicit, irspack, Cornac, cmfrec and Surprise, on one thread.

Each side starts from the events in memory, in its own form. Only events.csv is read: a fifth of it is held out.
"""

import contextlib
import io
import time
from dataclasses import replace
from functools import cache, partial
from itertools import product

import cmfrec
import cornac
import irspack
import numba
import numpy as np
import pandas as pd
import surprise
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse
from threadpoolctl import threadpool_limits

from benchmarks.figures import Figure, find, medians_s
from pocketrec_server.importing.datasets import read_dataset
from pocketrec_server.learning.models import feedback
from pocketrec_server.learning.models.als import AlsSettings, fit_als
from pocketrec_server.learning.models.base import Cases
from pocketrec_server.learning.models.registry import create

ALS = AlsSettings()
RANKS = 10, 32
#: Epochs, rank, penalty, learning rate and the first vectors' deviation, the quickest first. Cornac has them too.
DESCENT = list(product((10, 20, 40), RANKS, (0.02, 0.05, 0.1), (0.005, 0.01, 0.02), (0.01, 0.1)))


def figures(folders):
    numba.config.NUMBA_NUM_THREADS = 1
    data = {
        name: read_dataset(find(folders, name) / "events.csv") for name in ("lastfm", "gowalla", "ml100k", "jester")
    }
    with threadpool_limits(1):
        for name, events in data.items():
            counts = feedback.counts(events)
            yield implicit_factors(name, 2 * counts.log1p())
        yield implicit_factors("synthetic, 100,000 items", long_tail(50_000, 100_000, 2_000_000))
        data["filmtrust"] = read_dataset(find(folders, "filmtrust") / "events.csv")
        for name in "filmtrust", "ml100k", "jester":
            yield from matrix_factorisation(Split(name, data[name]))
        for name in "filmtrust", "ml100k":
            yield from beside_surprise(Split(name, data[name]))


def long_tail(users, items, events):
    rng = np.random.default_rng(0)
    user = (users * rng.random(events) ** 2).astype(np.int32)
    item = ((items * rng.random(events) ** 4).astype(np.int32) + user % 50 * (items // 50)) % items
    return 2 * sparse.csr_array((np.ones(events, np.float32), (user, item)), (users, items)).log1p()


def als_loss(confidence, users, items):
    """What all three minimise. The penalty is that of the best split of the product, so the basis has no say."""
    cells, blocks = confidence.tocoo(), np.array_split(np.arange(confidence.nnz), 20)
    scores = np.concatenate([np.einsum("nf,nf->n", users[cells.row[at]], items[cells.col[at]]) for at in blocks])
    grams = np.matmul(*(side.T @ side for side in (users.astype(float), items.astype(float))))
    errors = np.trace(grams) + np.sum((1 + cells.data) * (1 - scores) ** 2 - scores**2, dtype=float)
    return errors + 2 * ALS.penalty * np.sqrt(np.abs(np.linalg.eigvals(grams))).sum()


def implicit_factors(name, confidence):
    """The peers run 8 epochs of 3 steps. PocketRec runs as many as it needs to reach the faster one's loss."""
    matrix = sparse.csr_matrix(confidence)
    weights = matrix + matrix.sign()

    def with_implicit():
        model = AlternatingLeastSquares(ALS.factors, ALS.penalty, iterations=ALS.epochs, num_threads=1, random_state=0)
        model.fit(weights, show_progress=False)
        return model.user_factors, model.item_factors

    def with_irspack():
        settings = {"alpha0": 1, "reg": ALS.penalty, "nu": 0, "loss_type": "ORIGINAL", "train_epochs": ALS.epochs}
        with contextlib.redirect_stdout(io.StringIO()):
            model = irspack.IALSRecommender(matrix, ALS.factors, n_threads=1, **settings).learn()
        return model.get_user_embedding(), model.get_item_embedding()

    peers = {"implicit": with_implicit, "irspack": with_irspack}
    peer = min(peers, key=lambda peer: medians_s(1, peers[peer]))
    goal = als_loss(confidence, *peers[peer]())
    fits = (partial(fit_als, confidence, replace(ALS, epochs=ALS.epochs + more), 0) for more in range(ALS.epochs))
    ours = next((fit for fit in fits if als_loss(confidence, *fit()) <= goal), None)
    assert ours, f"ALS does not reach {peer}'s loss on {name}"
    return compared(
        f"implicit ALS, {name}", ours, peer, peers[peer], repeats=5 if confidence.nnz < 10**6 else 1, faster=2
    )


def compared(work, ours, peer, theirs, repeats, faster):
    ours_s, theirs_s = medians_s(repeats, ours, theirs)
    return Figure(work, 1000 * ours_s, "ms", peer, 1000 * theirs_s, faster=faster)


class Split:
    """Ratings in random order. Peers get them in the unit that PocketRec works in, so one grid suits any scale."""

    def __init__(self, name, data):
        order = np.random.default_rng(0).permutation(len(data.events))
        self.test, self.train = (data.events.take(rows) for rows in np.split(order, [len(order) // 5]))
        self.name, self.data, self.shape = name, replace(data, events=self.train), (len(data.users), len(data.items))
        self.unit = 2.0 ** round(np.log2(self.train.rating.std()))
        self._rmse_of = cache(lambda spec: self.rmse(self.guesses(spec)))

    def rmse(self, guesses):
        guesses = np.clip(guesses, self.train.rating.min(), self.train.rating.max())
        return float(np.sqrt(np.mean((guesses - self.test.rating) ** 2)))

    def fitted(self, spec):
        model = create(spec)
        model.fit(self.data)
        return model

    def guesses(self, spec):
        return self.fitted(spec).predict(Cases.of(self.test), self.test.item).values

    def first_to(self, goal, specs):
        spec = next((spec for spec in specs if self._rmse_of(spec) <= goal), None)
        assert spec, f"no setting reaches an RMSE of {goal:.4f} on {self.name}"
        return spec

    def descent_to(self, goal, model):
        spec = model + ",epochs={},factors={},penalty={},learning_rate={},deviation={}"
        return self.first_to(goal, [spec.format(*point) for point in DESCENT])


def matrix_factorisation(split):
    """The goal is the peer's best RMSE with ten factors. Each side is timed at its first setting that reaches it."""
    train, test = split.train, split.test
    columns = train.user.astype(int), train.item.astype(int), train.rating.astype(float) / split.unit
    table = cornac.data.Dataset(*split.shape, *(dict(enumerate(range(size))) for size in split.shape), columns)
    matrix = sparse.coo_matrix((train.rating / split.unit, (train.user, train.item)), split.shape)

    def with_cornac(epochs, rank, penalty, rate, deviation):
        rng = np.random.default_rng(0)
        first = {
            side: deviation * rng.standard_normal((size, rank), np.float32)
            for side, size in zip("UV", split.shape, strict=True)
        }
        settings = {"lambda_reg": penalty, "learning_rate": rate, "max_iter": epochs, "init_params": first}
        return cornac.models.MF(k=rank, seed=0, num_threads=1, **settings).fit(table)

    def cornac_guesses(model):
        products = np.einsum("nf,nf->n", model.u_factors[test.user], model.i_factors[test.item])
        return model.global_mean + model.u_biases[test.user] + model.i_biases[test.item] + products

    def with_cmfrec(epochs, rank, penalty):
        spared = {"finalize_chol": False, "precompute_for_predictions": False}
        return cmfrec.CMF(rank, penalty, scale_lam=penalty < 1, niter=epochs, nthreads=1, **spared).fit(matrix)

    for peer, fit, grid, guesses in (
        ("Cornac", with_cornac, DESCENT, cornac_guesses),
        (
            "cmfrec",
            with_cmfrec,
            list(product((5, 10), RANKS, (0.1, 10, 20))),
            lambda model: model.predict(test.user, test.item),
        ),
    ):
        rmse = cache(lambda point, fit=fit, guesses=guesses: split.rmse(split.unit * guesses(fit(*point))))
        goal = min(rmse(point) for point in grid if point[1] == RANKS[0])
        best = next(point for point in grid if rmse(point) <= goal)
        ours, work = partial(split.fitted, split.descent_to(goal, "mf")), f"mf to RMSE {goal:.4f}, {split.name}"
        yield compared(work, ours, peer, partial(fit, *best), repeats=7 if peer == "Cornac" else 3, faster=2)


def beside_surprise(split):
    """Fitting, and predicting the held-out ratings."""
    train, test = split.train, split.test
    frame = pd.DataFrame({"user": train.user, "item": train.item, "rating": train.rating})
    reader = surprise.Reader(rating_scale=(train.rating.min(), train.rating.max()))
    table = surprise.Dataset.load_from_df(frame, reader).build_full_trainset()
    pairs = list(zip(test.user.tolist(), test.item.tolist(), strict=True))

    def run(model):
        began = time.perf_counter()
        model.fit(table)
        guesses = [model.predict(user, item).est for user, item in pairs]
        return split.rmse(guesses), time.perf_counter() - began

    def neighbours(user_based):
        return [
            surprise.KNNWithMeans(k, sim_options={"name": "pearson", "user_based": user_based}, verbose=False)
            for k in (20, 50, 100)
        ]

    def like(name):
        return lambda goal: split.first_to(goal, [f"{name},neighbours={k}" for k in (20, 50, 100)])

    factors = [
        surprise.SVDpp(RANKS[0], reg_all=penalty, cache_ratings=True, random_state=0) for penalty in (0.02, 0.05)
    ]
    for name, models, reaching in (
        ("svdpp", factors, partial(split.descent_to, model="svdpp")),
        ("user-knn", neighbours(True), like("user-knn")),
        ("item-knn", neighbours(False), like("item-knn")),
    ):
        goal, theirs_s = min(map(run, models))
        (ours_s,) = medians_s(5, partial(split.guesses, reaching(goal)))
        yield Figure(f"{name} to RMSE {goal:.4f}, {split.name}", 1000 * ours_s, "ms", "Surprise", 1000 * theirs_s, 10)
