"""Judging lists, each drawn from the whole catalogue."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from pocketrec_server.learning.dataset import MISSING, Array, Dataset, Events, pair_keys
from pocketrec_server.learning.evaluation.curves import Outcomes
from pocketrec_server.learning.evaluation.measures import Measure
from pocketrec_server.learning.evaluation.plan import EvaluationError, Plan
from pocketrec_server.learning.models import feedback, ordering
from pocketrec_server.learning.models.base import Cases, Model

#: Diversity is costly, so it is measured on one list each of this many users at most.
DIVERSITY_USERS = 1000


@dataclass(frozen=True)
class Lists:
    #: [cases, the largest k], padded with `MISSING`.
    top: Array
    #: The rank of each relevant item, from 1. Past the list it is infinite, unless `complete`.
    ranks: Array
    complete: bool
    served: Array


class RankingTest:
    """The lists that a fold asks for, and the held-out items relevant to each. `groups` are masks of `test`."""

    def __init__(self, train: Dataset, test: Events, groups: dict[str, Array], plan: Plan, threshold: float) -> None:
        rng = np.random.default_rng(plan.seed)
        self.k, (self.size, self.width) = plan.k, feedback.shape_of(train)
        self.offered = np.array([not (item.hidden or item.withheld) for item in train.items])
        self.places = ordering.id_places(train)
        barred = train.events.take(self.offered[train.events.item] & (not plan.repeats))
        self.barred = feedback.table(barred.user, barred.item, (self.size, self.width))
        relevant = feedback.is_choice(test) & ~(test.rating < threshold) & self.offered[test.item]
        rows = np.flatnonzero(relevant & (groups["new"] | bool(plan.repeats)))
        rows = rows[np.argsort(test.time_s[rows], kind="stable")]
        asked = Cases.of(test.take(rows)) if plan.per == "context" else Cases.of_users(test.user[rows], train)
        moments = np.column_stack([asked.user, asked.context, np.nan_to_num([asked.lat, asked.lon], nan=360).T])
        _, first, case = np.unique(moments, axis=0, return_index=True, return_inverse=True)
        self.all_lists = len(first)
        kept = np.sort(rng.permutation(len(first))[: plan.max_lists])
        sampled = np.isin(case, kept)
        rows, case = rows[sampled], np.searchsorted(kept, case[sampled])
        self.cases = asked.take(first[kept])
        # The relevant pairs of a list and an item, in the order of the lists, and the number of events behind each.
        _, pair, self.events = np.unique(pair_keys(case, test.item[rows]), return_index=True, return_counts=True)
        self.case, self.item = case[pair], test.item[rows[pair]]
        self.groups = {name: mask[rows[pair]] for name, mask in groups.items()}
        shuffled = rng.permutation(len(self.cases))
        one_each = shuffled[np.unique(self.cases.user[shuffled], return_index=True)[1]]
        self.diverse = rng.permutation(one_each)[:DIVERSITY_USERS]
        choosers = feedback.chosen(train).T.tocsr()
        self.choosers = choosers.indptr.astype(np.uint64), choosers.indices.astype(np.uint32)

    def lists(self, model: Model, cases: Cases) -> Lists:
        depth = max(self.k)
        top, ranks = np.empty((len(cases), depth), np.int32), np.full(len(self.case), np.inf)
        for rows in ordering.batches(len(cases), self.width):
            batch, pairs = cases.take(rows), slice(*np.searchsorted(self.case, (rows.start, rows.stop)))
            allowed = np.tile(self.offered, (len(batch), 1))
            allowed[self.barred[batch.user].nonzero()] = False
            case, item = self.case[pairs] - rows.start, self.item[pairs]
            if model.has("scores"):
                scores = _checked(model.scores(batch), allowed.shape)
                top[rows] = ordering.best(scores, allowed, self.places, depth)
                ranks[pairs] = ordering.ranks(scores, allowed, self.places, case, item)
            if model.has("top"):
                top[rows] = model.top(batch, depth, allowed)
                if not MISSING <= top[rows].min() <= top[rows].max() < self.width:
                    raise EvaluationError(f"top must give items from 0 to {self.width - 1:,}, or MISSING")
                found = top[rows][case] == item[:, None]
                ranks[pairs] = np.where(found.any(axis=1), found.argmax(axis=1) + 1, ranks[pairs].clip(depth + 1))
        return Lists(top, ranks, model.has("scores"), model.serves(cases))

    def accuracy(self, lists: Lists) -> dict[tuple[str, str], Measure]:
        """Measures by metric and group. A group narrows what is relevant; the lists stay the same."""
        measures, users, size = {}, self.cases.user, len(self.cases)
        ideal = np.cumsum(1 / np.log2(np.arange(max(self.k)) + 2))
        for group, mask in self.groups.items():
            relevant = np.bincount(self.case, mask, size).astype(int)
            for k in self.k:
                hit = mask & (lists.ranks <= k)
                gain = hit / np.log2(lists.ranks + 1)
                hits = np.bincount(self.case, hit, size)
                of_list = {
                    "ndcg": np.bincount(self.case, gain, size) / ideal[relevant.clip(1, k) - 1],
                    "precision": hits / k,
                    "recall": hits / relevant.clip(1),
                    "f": 2 * hits / (k + relevant),
                }
                for name, values in of_list.items():
                    measures[f"{name}@{k}", group] = Measure.of(users, self.size, values, relevant > 0).by_user()
                for name, values in {"event_ndcg": gain, "event_hit": hit}.items():
                    measures[f"{name}@{k}", group] = Measure.of(users[self.case], self.size, values, self.events * mask)
        return measures

    def breadth(self, lists: Lists) -> dict[tuple[str, str], Measure]:
        users = self.cases.user
        measures = {("user_coverage", "all"): Measure.of(users, self.size, lists.served, np.ones(len(users))).by_user()}
        for k in self.k:
            top = lists.top[self.diverse, :k]
            listed = (top != MISSING).sum(axis=1)
            pairs = listed * (listed - 1) // 2
            similarity = _cosines(np.ascontiguousarray(top), *self.choosers, self.size) / pairs.clip(1)
            measures[f"diversity@{k}", "all"] = Measure.of(users[self.diverse], self.size, 1 - similarity, pairs > 0)
        return measures

    def catalogue_coverage(self, lists: Lists) -> dict[str, float]:
        listed = {k: np.setdiff1d(lists.top[:, :k], MISSING) for k in self.k}
        return {f"catalogue_coverage@{k}": len(items) / int(self.offered.sum()) for k, items in listed.items()}

    def outcomes(self, lists: Lists) -> Outcomes:
        """Scores of different lists cannot be compared, so the threshold is a rank: the length of every list."""
        candidates = self.offered.sum() - np.diff(self.barred.indptr)[self.cases.user]
        depth = self.width if lists.complete else min(max(self.k), self.width)
        listed = np.bincount(candidates, minlength=self.width + 1)[::-1].cumsum()[::-1][1 : depth + 1]
        positives = np.bincount(lists.ranks.clip(max=depth + 1).astype(int) - 1, minlength=depth + 1)
        return Outcomes(-np.arange(depth + 1), positives, np.r_[listed, candidates.sum() - listed.sum()] - positives)


@njit(cache=True, nogil=True, fastmath=True)  # type: ignore[untyped-decorator]
def _cosines(top: Array, start: Array, chooser: Array, users: int) -> Array:
    """For each list, the sum over its pairs of items of the cosine of who chose them."""
    sums, earlier = np.zeros(len(top)), np.zeros(users)
    for row, items in enumerate(top):
        for item in items:
            if item != MISSING and start[item] < start[item + 1]:
                entry, product = 1 / np.sqrt(start[item + 1] - start[item]), 0.0
                for at in range(start[item], start[item + 1]):
                    product += earlier[chooser[at]]
                    earlier[chooser[at]] += entry
                sums[row] += entry * product
        for user in range(users):
            earlier[user] = 0
    return sums


def _checked(scores: Array, shape: tuple[int, ...]) -> Array:
    scores = np.asarray(scores)
    if scores.shape != shape:
        raise EvaluationError(f"scores must have the shape [cases, items], {shape}, not {scores.shape}")
    if np.isnan(scores.max()):
        raise EvaluationError("scores must not be NaN")
    return np.ascontiguousarray(scores, np.float32 if scores.dtype == np.float32 else np.float64)
