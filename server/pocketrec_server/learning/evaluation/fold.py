"""One division of the events into training and test, and one model's showing on it."""

import copy
import time
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pocketrec_server.learning.dataset import MISSING, Array, Dataset, pair_keys
from pocketrec_server.learning.evaluation.curves import Outcomes
from pocketrec_server.learning.evaluation.measures import Measure
from pocketrec_server.learning.evaluation.plan import EvaluationError, Plan
from pocketrec_server.learning.evaluation.ranking import RankingTest
from pocketrec_server.learning.evaluation.rating import RatingTest
from pocketrec_server.learning.evaluation.signals import Change
from pocketrec_server.learning.evaluation.sizes import ReleaseSizes
from pocketrec_server.learning.evaluation.splits import held_out, training_part
from pocketrec_server.learning.models.base import Cases, Model
from pocketrec_server.learning.models.feedback import among

#: A user with fewer training events than this is cold.
COLD_BELOW = 5


@dataclass
class Showing:
    #: By metric and group.
    measures: dict[tuple[str, str], Measure] = field(default_factory=dict)
    #: Figures that are no mean over users.
    numbers: dict[str, float] = field(default_factory=dict)
    #: By task, with whether every item was scored.
    outcomes: dict[str, tuple[Outcomes, bool]] = field(default_factory=dict)


class Fold:
    """`plan` has nothing left to decide but its task, which is None for both. `scale` is None without ratings."""

    def __init__(self, data: Dataset, held: Array, plan: Plan, scale: tuple[float, float] | None) -> None:
        self.data, self.held, self.plan, self.scale = data, held, plan, scale
        train, test = training_part(data, held), data.events.take(held)
        named = train.events.user != MISSING
        user, item = train.events.user[named], train.events.item[named]
        repeat = among(pair_keys(test.user, test.item), pair_keys(user, item))
        size = len(data.users) + 1
        cold = np.bincount(user, minlength=size)[test.user] < COLD_BELOW
        groups = {"all": np.ones(len(test), bool), "new": ~repeat, "repeat": repeat, "cold": cold}
        threshold = -np.inf if plan.threshold is None else plan.threshold
        self.rating = self.ranking = None
        if scale and plan.task != "ranking" and np.isfinite(test.rating).any():
            self.rating = RatingTest(test, groups, size, scale, threshold)
        if plan.task != "rating" and len((ranking := RankingTest(train, test, groups, plan, threshold)).cases):
            self.ranking = ranking
        if not (self.rating or self.ranking):
            raise EvaluationError("nothing that was held out can be judged: it holds no rating and no relevant item")

    @cached_property
    def validation(self) -> Fold:
        """The training events, divided once more in the same way."""
        train = training_part(self.data, self.held)
        return Fold(train, held_out(train.events, self.plan)[0], self.plan, self.scale)

    @cached_property
    def release_sizes(self) -> ReleaseSizes:
        return ReleaseSizes(training_part(self.data, self.held))

    def tests(self, model: Model) -> tuple[RatingTest | None, RankingTest | None]:
        ranks = model.has("scores") or model.has("top")
        return self.rating if model.has("predict") else None, self.ranking if ranks else None

    def fit(self, unfitted: Model, change: Change | None) -> tuple[Model, float]:
        """A fitted copy, and the seconds that it took. No model can spoil another's data."""
        train, model = training_part(self.data, self.held), copy.deepcopy(unfitted)
        model.repeats = self.plan.repeats
        if change:
            train = change.dataset(train, np.random.default_rng(self.plan.seed))
            model.removed = None if change.shuffled else change.signal
        started = time.perf_counter()
        model.fit(train)
        return model, time.perf_counter() - started

    def judge(self, model: Model, change: Change | None, only: str | None = None) -> Showing:
        """With `only`, whatever that metric does not need may be skipped."""

        def asked(cases: Cases) -> Cases:
            cases = copy.deepcopy(cases)
            return change.cases(cases, np.random.default_rng(self.plan.seed + 1)) if change else cases

        (rating, ranking), showing = self.tests(model), Showing()
        if rating:
            showing.measures, outcomes = rating.judge(model, asked(rating.cases))
            showing.outcomes["rating"] = outcomes, True
        if ranking and (only, "all") not in showing.measures:
            lists = ranking.lists(model, asked(ranking.cases))
            showing.measures |= ranking.accuracy(lists)
            if (only, "all") not in showing.measures:
                showing.measures |= ranking.breadth(lists)
                showing.numbers |= ranking.catalogue_coverage(lists)
                showing.outcomes["ranking"] = ranking.outcomes(lists), lists.complete
        return showing
