"""The default model, judged as a device would run it."""

import numpy as np

from pocketrec_server.learning.dataset import MISSING, Array, Dataset
from pocketrec_server.learning.export.catalogue import build_catalogue
from pocketrec_server.learning.models.base import Cases, Model, Predictions
from pocketrec_server.learning.training import TrainSettings, train
from pocketrec_shared.ranking.asked import asked_items, asked_moments
from pocketrec_shared.ranking.query import Moment, Query
from pocketrec_shared.ranking.ranker import Person, Ranker


class Default(Model):
    """Trains a real release, and asks its ONNX graphs for every list and rating."""

    signals = ("context", "trust", "tags")

    def fit(self, data: Dataset) -> None:
        self.data = data
        self.trained = train(data, TrainSettings(seed=self.seed, repeats=self.repeats), lambda step, share: None)
        # Opening hours are expanded from the day on which training ends.
        self.ranker = Ranker(self.trained.model, build_catalogue(data, int(data.events.time_s.max(initial=0))))
        named = data.events.user[data.events.user != MISSING]
        self.met_users = np.bincount(np.r_[named, data.trust.user], minlength=len(data.users) + 1) > 0
        self.met_items = np.bincount(data.events.item, minlength=len(data.items)) > 0

    def top(self, cases: Cases, k: int, allowed: Array) -> Array:
        top = np.full((len(cases), k), MISSING, np.int32)
        for user, rows in cases.by_user():
            person = self._person(user)
            for case in rows:
                items = self._list(person, self.data.moment(cases, case), k, allowed[case])
                top[case, : len(items)] = items
        return top

    def predict(self, cases: Cases, items: Array) -> Predictions:
        values = np.empty(len(cases))
        for user, rows in cases.by_user():
            asked = asked_items((self.data.items[item].id for item in items[rows]), self.ranker.catalogue)
            moments = [self.data.moment(cases, case) for case in rows]
            values[rows] = self._person(user).predictions(asked | asked_moments(moments))
        return Predictions(values, self.serves(cases) & self.met_items[items])

    def serves(self, cases: Cases) -> Array:
        return self.met_users[cases.user]

    def _person(self, user: int) -> Person:
        return self.ranker.person(None if user == MISSING else self.trained.profile(user))

    def _list(self, person: Person, moment: Moment, k: int, allowed: Array) -> list[int]:
        # The device's idea of a known item is narrower than any event at all, so it may offer some that are barred.
        for wanted in k, k + int(np.count_nonzero(~allowed)):
            listed = [self.ranker.catalogue.require(line.item) for line in person.recommend(Query(moment, k=wanted))]
            items = [item for item in listed if allowed[item]][:k]
            if len(items) == len(listed):
                break
        return items
