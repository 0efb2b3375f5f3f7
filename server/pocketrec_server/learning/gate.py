"""Whether a freshly trained model may replace the running one, judged on recent choices that neither has seen."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from pocketrec_server.learning.blend.holdout import repeats_are_usual
from pocketrec_server.learning.crowd import Crowd
from pocketrec_server.learning.dataset import MISSING, Array, Dataset, pair_keys
from pocketrec_server.learning.export.history import event_weights, rating_scale
from pocketrec_server.learning.models.feedback import among
from pocketrec_shared.actions import Action
from pocketrec_shared.ranking.query import Feedback, Limits, Query
from pocketrec_shared.ranking.ranker import Ranker
from pocketrec_shared.release.part import Part

#: Fewer choices than this decide nothing.
LEAST_CASES = 20
#: However noisy the comparison, a candidate may trail by no more than this share of its rival's figure.
MOST_BEHIND = 0.05
_MOST_CASES = 3000
_MOST_HELD_SHARE = 0.2
_MOST_FOLDED_IN = 500
_K = 10


@dataclass(frozen=True)
class Verdict:
    passed: bool
    verdict: str
    cases: int
    people: int
    #: NDCG@10.
    candidate: float
    running: float
    popularity: float


class Gate:
    """Holds back the later half of the events that the running model has not seen."""

    def __init__(self, dataset: Dataset, first_unseen: int, repeats: bool | None) -> None:
        """The events are in the order of their arrival, and the running model knows those before `first_unseen`."""
        self._dataset, events = dataset, dataset.events
        self._repeats = repeats_are_usual(events) if repeats is None else repeats
        unseen = first_unseen + np.argsort(events.time_s[first_unseen:], kind="stable")
        count = min(len(unseen) // 2, max(int(_MOST_HELD_SHARE * len(events)), 2 * LEAST_CASES))
        self._fresh, held = np.split(unseen, [len(unseen) - count])
        known = events.take(np.delete(np.arange(len(events)), held))
        pair = pair_keys(events.user[held], events.item[held])
        repeated = among(pair, pair_keys(known.user, known.item)) & (events.user[held] != MISSING)
        tagged = among(pair_keys(dataset.tags.user, dataset.tags.item), pair[~repeated])
        #: What the candidate may be trained on.
        self.rest = replace(dataset, events=known, tags=dataset.tags.take(~tagged))
        self._offered = np.array([not (item.hidden or item.withheld) for item in dataset.items])
        wanted = (event_weights(events, rating_scale(events))[held] > 0) & (events.action[held] != Action.VISIT)
        wanted &= self._offered[events.item[held]] & (self._repeats | ~repeated)
        #: The rows of the choices that are asked for.
        self.cases = np.random.default_rng(0).permutation(held[wanted])[:_MOST_CASES]

    def gains(self, ranker: Ranker, profile: Callable[[int], Part | None], *, stale: bool) -> Array:
        """Each case's NDCG@10. A `stale` model folds in what the person has done since, as it does on a device."""
        events, gains = self._dataset.events, np.zeros(len(self.cases))
        users, fresh_users = events.user[self.cases], events.user[self._fresh]
        limits = Limits(open_now=False, repeats=self._repeats)
        for user in np.unique(users).tolist():
            since = self._fresh[fresh_users == user][-_MOST_FOLDED_IN:].tolist() if stale else []
            person = ranker.person(None) if user == MISSING else ranker.person(profile(user), [*map(self._told, since)])
            for case in np.flatnonzero(users == user):
                told = self._told(self.cases[case])
                listed = [line.item for line in person.recommend(Query(told.moment, limits, k=_K))]
                gains[case] = _gain(listed.index(told.item) if told.item in listed else _K)
        return gains

    def popularity_gains(self) -> Array:
        """For the list of what most people chose, under the same rule on repeats."""
        crowd, events, gains = Crowd(self.rest), self._dataset.events, []
        order = np.argsort(-crowd.people, kind="stable")
        order = order[self._offered[order]]
        for user, item in zip(events.user[self.cases], events.item[self.cases], strict=True):
            known = [] if self._repeats or user == MISSING else crowd.liking[[user]].indices
            top = order[: _K + len(known)]
            gains.append(_gain(next(iter(np.flatnonzero(top[~np.isin(top, known)] == item).tolist()), _K)))
        return np.array(gains)

    def judge(self, candidate: Array, running: Array) -> Verdict:
        users = self._dataset.events.user[self.cases]
        # Nothing links two anonymous choices, so each stands for a person.
        _, person = np.unique(np.where(users == MISSING, -1 - np.arange(len(users)), users), return_inverse=True)
        rivals = {"the running release": running, "popularity": self.popularity_gains()}
        ahead = [name for name, gains in rivals.items() if is_worse(candidate, gains, person)]
        figures = [round(float(gains.mean()), 4) for gains in (candidate, *rivals.values())]
        words = f"Worse than {' and '.join(ahead)}" if ahead else "No worse than the running release and popularity"
        words += " on {} recent choices: NDCG@10 {:.3f} against {:.3f} and {:.3f}.".format(len(users), *figures)
        return Verdict(not ahead, words, len(users), int(person.max()) + 1, *figures)

    def _told(self, row: int) -> Feedback:
        events = self._dataset.events
        rating, moment = events.rating[row], self._dataset.moment(events, row)
        item = self._dataset.items[events.item[row]].id
        return Feedback(item, Action(events.action[row]), None if np.isnan(rating) else float(rating), moment)


def is_worse(candidate: Array, rival: Array, person: Array) -> bool:
    """Whether it trails by more than one standard error of the paired difference, or by more than `MOST_BEHIND`.

    Two equally good models are each behind half the time, so a strict rule would refuse half of all sound updates.
    One person's choices are not independent, so the error is clustered by person.
    """
    difference = candidate - rival
    error = np.sqrt((np.bincount(person, difference - difference.mean()) ** 2).sum()) / len(difference)
    return bool(-difference.mean() > min(error, MOST_BEHIND * rival.mean()))


def _gain(place: int) -> float:
    return 1 / float(np.log2(place + 2)) if place < _K else 0.0
