"""Small synthetic data sets written as rows, and the releases trained on them."""

import functools
from dataclasses import replace

import numpy as np

from pocketrec_server.learning.dataset import MISSING, NO_TIME, Dataset, Events, Item, Tags, Trust
from pocketrec_server.learning.export.catalogue import build_catalogue
from pocketrec_server.learning.training import TrainSettings, train
from pocketrec_shared.actions import Action
from pocketrec_shared.ranking.ranker import Ranker
from pocketrec_shared.release.part import Part

#: Monday 4 January 2027, 00:00 UTC.
MONDAY_S = 1_799_020_800
HOUR_S, DAY_S = 3600, 86_400


def event(user, item, action=Action.CHOOSE, rating=np.nan, time_s=NO_TIME, at=(np.nan, np.nan), count=1, **context):
    """A user of None is anonymous."""
    return user, item, action, rating, count, time_s, *at, context


def dataset(events=(), items=(), trust=(), tags=()):
    """`trust` has rows of (user, trusted, shared), and `tags` of (user, item, tag)."""
    catalogue = {item.id: item for item in items}
    for row in [*events, *tags]:
        catalogue.setdefault(row[1], Item(row[1]))
    named = [row[0] for row in [*events, *tags]] + [name for row in trust for name in row[:2]]
    users = list(dict.fromkeys(name for name in named if name is not None))
    user, item = {name: at for at, name in enumerate(users)}, {name: at for at, name in enumerate(catalogue)}
    tag_names = list(dict.fromkeys(row[2] for row in tags))
    context = {}
    for name, value in (pair for row in events for pair in row[-1].items()):
        context.setdefault(name, {}).setdefault(value, len(context[name]))

    def column(rows, at, dtype, numbers=None):
        return np.array([numbers.get(row[at], MISSING) if numbers is not None else row[at] for row in rows], dtype)

    codes = [[values.get(row[-1].get(name), MISSING) for name, values in context.items()] for row in events]
    return Dataset(
        users,
        list(catalogue.values()),
        Events(
            column(events, 0, np.int32, user),
            column(events, 1, np.int32, item),
            *(column(events, at, dtype) for at, dtype in enumerate((np.int8, np.float32, np.float32, np.int64), 2)),
            np.zeros(len(events), np.int32),
            column(events, 6, float),
            column(events, 7, float),
            np.array(codes, np.int32).reshape(len(events), len(context)),
        ),
        Trust(
            column(trust, 0, np.int32, user),
            column(trust, 1, np.int32, user),
            np.ones(len(trust), np.float32),
            column(trust, 2, bool),
        ),
        Tags(
            column(tags, 0, np.int32, user),
            column(tags, 1, np.int32, item),
            np.array([tag_names.index(row[2]) for row in tags], np.int32),
        ),
        tag_names,
        {name: list(values) for name, values in context.items()},
    )


class World:
    """A trained release, read back from the bytes that ship."""

    def __init__(self, data, **settings):
        self.dataset = data
        self.trained = train(data, TrainSettings(**settings), lambda step, share: None)
        self.model = Part.from_shipped(self.trained.model.shipped())
        self.ranker = self.with_items(data.items)

    def with_items(self, items, now_s=MONDAY_S):
        """The same model with another catalogue."""
        catalogue = build_catalogue(replace(self.dataset, items=list(items)), now_s)
        return Ranker(self.model, Part.from_shipped(catalogue.shipped()))

    def profile(self, user):
        return Part.from_shipped(self.trained.profile(self.dataset.users.index(user)).shipped())

    def person(self, user=None, feedback=(), undone=()):
        return self.ranker.person(None if user is None else self.profile(user), feedback, undone)


def ids(listing):
    return [line.item for line in listing]


CENTRE = (60.17, 24.94)
CATEGORIES = ("cafe", "bar", "museum", "park")


def spot(east_km, north_km=0.0):
    """A position in the synthetic town."""
    return CENTRE[0] + north_km / 111.195, CENTRE[1] + east_km / (111.195 * np.cos(np.radians(CENTRE[0])))


@functools.cache
def town():
    """400 places and 40 people. Each has a cafe for weekday mornings and a bar for evenings, and a taste in museums."""
    rng = np.random.default_rng(0)
    items = []
    for number in range(400):
        category, (lat, lon) = CATEGORIES[number % 4], spot(*rng.uniform(-3, 3, 2))
        style = ("modern", "classic")[number // 4 % 2]
        price = None if number % 7 == 0 else float(number % 5 * 4)
        items.append(Item(f"p{number}", f"{category} {number}", None, category, (style,), lat, lon, price))
    events = []
    for person in range(40):
        cafe, bar, home = items[person % 10 * 4], items[person % 8 * 4 + 1], spot(*rng.uniform(-2, 2, 2))
        for day in range(28):
            start_s = MONDAY_S + (day - 28) * DAY_S
            if day % 7 < 5:
                events.append(event(f"u{person}", cafe.id, time_s=start_s + 8 * HOUR_S, at=home))
            if day % 2:
                events.append(event(f"u{person}", bar.id, time_s=start_s + 20 * HOUR_S, at=spot(0)))
            if day % 4 == person % 4:
                museum = items[rng.integers(12) * 8 + person % 2 * 4 + 2]
                events.append(event(f"u{person}", museum.id, time_s=start_s + 14 * HOUR_S, at=home))
    trust = [(f"u{person}", f"u{(person + 2) % 40}", True) for person in range(40)]
    return World(dataset(events, items, trust), repeats=True)
