"""Whom the demo gives devices to, and where and when it asks for lists. It all comes from the data."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone

import numpy as np

from pocketrec_server.demo.places import Position
from pocketrec_server.learning.dataset import MISSING, NO_TIME, Dataset, Events

DEVICES = 3
_CHOICES = 2
#: About a kilometre.
_CELL_DECIMALS = 2
_NEARBY_DEGREES = 0.2


@dataclass(frozen=True)
class Owner:
    user: str
    #: Items that they choose again while the demo runs, with the rating that they gave.
    choices: list[tuple[str, float | None]]
    home: Position | None


@dataclass(frozen=True)
class Scene:
    title: str
    at: Position | None
    time: datetime | None


@dataclass(frozen=True)
class Cast:
    owners: list[Owner]
    #: The moment at which the story goes on: just after the last event, so that old data stays recent.
    resumes_s: int
    #: For the first owner.
    scenes: list[Scene]


def cast_of(dataset: Dataset, now_s: int) -> Cast:
    events = dataset.events
    busiest = [user for user, _ in Counter(events.user[events.user != MISSING].tolist()).most_common(DEVICES)]
    owners = [_owner(dataset, user) for user in busiest]
    places = [(item.lat, item.lon) for item in dataset.items if item.lat is not None and item.lon is not None]
    if not owners:
        owners = [Owner("visitor", [(dataset.items[0].id, None)], places[0] if places else None)]

    timed = events.take(events.time_s != NO_TIME)
    resumes_s = min(int(timed.time_s.max()) + 60, now_s) if len(timed) else now_s
    home = owners[0].home or (places[0] if places else None)
    if home is None and not len(timed):
        return Cast(owners, resumes_s, [Scene("With no position and no time to go by", None, None)])

    own_offsets_s = timed.utc_offset_s[timed.user == busiest[0]] if busiest else []
    offset_s = int(own_offsets_s[-1]) if len(own_offsets_s) else round(home[1] / 15) * 3600 if home else 0
    day = datetime.fromtimestamp(resumes_s, timezone(timedelta(seconds=offset_s))).replace(minute=15, second=0)
    day += timedelta(days={4: 3, 5: 2}.get(day.weekday(), 1))
    morning = Scene(f"{day:%A} morning{' at home' if home else ''}", home, day.replace(hour=8))
    evening = Scene(f"{day:%A} evening{' downtown' if home else ''}", _downtown(home, places), day.replace(hour=19))
    return Cast(owners, resumes_s, [morning, evening])


def _owner(dataset: Dataset, user: int) -> Owner:
    own = dataset.events.take(dataset.events.user == user)
    latest = zip(own.item[-_CHOICES:].tolist(), own.rating[-_CHOICES:].tolist(), strict=True)
    choices = [(dataset.items[item].id, None if np.isnan(rating) else rating) for item, rating in latest]
    return Owner(dataset.users[user], choices, _home(own))


def _home(own: Events) -> Position | None:
    """Where they most often are when they choose something in the morning."""
    placed = own.take(np.isfinite(own.lat))
    early = placed.take((placed.time_s + placed.utc_offset_s) // 3600 % 24 < 10)
    known = early if len(early) else placed
    spots = Counter(zip(known.lat.tolist(), known.lon.tolist(), strict=True))
    return spots.most_common(1)[0][0] if spots else None


def _downtown(home: Position | None, places: list[Position]) -> Position | None:
    """Where the most places are, within some twenty kilometres of home."""
    if home is None:
        return None
    nearby = [(lat, lon) for lat, lon in places if max(abs(lat - home[0]), abs(lon - home[1])) < _NEARBY_DEGREES]
    cells = Counter((round(lat, _CELL_DECIMALS), round(lon, _CELL_DECIMALS)) for lat, lon in nearby)
    return cells.most_common(1)[0][0] if cells else home
