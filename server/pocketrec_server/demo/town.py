"""A synthetic town as import files: places, and people with tastes, friends and habits who visit them."""

import math
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import polars as pl

from pocketrec_server.demo.places import DISTRICTS, DOWNTOWN, ZONE, Place, Position, make_places, near

PEOPLE = 90
DAYS = 56
_CIRCLE = 6
_KM_PER_DEGREE = (111.2, 68.0)


@dataclass(frozen=True)
class _Outing:
    hour: int
    #: The attribute of a person that says where they set out from.
    start: str
    categories: tuple[str, ...]
    share_of_days: float


_WEEKDAY = (
    _Outing(8, "home", ("cafe", "bakery"), 0.6),
    _Outing(12, "work", ("restaurant", "cafe"), 0.4),
    _Outing(17, "work", ("gym",), 0.12),
    _Outing(19, "square", ("restaurant", "bar", "cinema"), 0.35),
)
_WEEKEND = (
    _Outing(9, "home", ("bakery", "cafe"), 0.5),
    _Outing(14, "home", ("park", "museum"), 0.6),
    _Outing(20, "square", ("bar", "restaurant", "cinema"), 0.6),
)


@dataclass
class _Person:
    id: str
    home: Position
    work: Position
    square: Position
    taste: dict[str, float]
    #: Shared with the other people of their circle.
    favourites: set[str]
    visits: Counter[str] = field(default_factory=Counter)


def write_town(folder: Path, today: date, seed: int = 0) -> None:
    """Writes items.csv, events.csv, trust.csv and tags.csv. The events are of the weeks before `today`."""
    chance = random.Random(seed)
    places = make_places(chance)
    people = _make_people(places, chance)
    events = list(_events(people, places, today, chance))
    tag_of = {place.id: place.tag for place in places}
    tables = {
        "items": [
            {"item": place.id, "title": place.title, "category": place.category, "tags": place.tag}
            | {"lat": place.at[0], "lon": place.at[1], "price": place.price, "timezone": ZONE}
            | {"opening_hours": f"Mo-Su {place.opens:02}:00-{place.closes:02}:00"}
            for place in places
        ],
        "events": events,
        "trust": [
            {"user": person.id, "trusted": friend.id}
            for person in people
            for friend in people
            if friend is not person and friend.favourites is person.favourites
        ],
        "tags": [
            {"user": person.id, "item": item, "tag": tag_of[item]}
            for person in people
            for item, _ in person.visits.most_common(3)
        ],
    }
    for kind, rows in tables.items():
        pl.DataFrame(rows).write_csv(folder / f"{kind}.csv")


def _make_people(places: Sequence[Place], chance: random.Random) -> list[_Person]:
    tags = sorted({place.tag for place in places})
    circles = [{place.id for place in chance.sample(places, 15)} for _ in range(0, PEOPLE, _CIRCLE)]
    return [
        _Person(
            f"resident-{number + 1}",
            home=near(chance.choice(DISTRICTS), chance),
            work=near(chance.choice([DOWNTOWN, DOWNTOWN, *DISTRICTS]), chance),
            square=near(DOWNTOWN, chance),
            taste={tag: chance.gauss(0, 0.9) for tag in tags},
            favourites=circles[number // _CIRCLE],
        )
        for number in range(PEOPLE)
    ]


def _events(
    people: Sequence[_Person], places: Sequence[Place], today: date, chance: random.Random
) -> Iterator[dict[str, Any]]:
    for day in (today - timedelta(days=back) for back in range(DAYS + 1, 1, -1)):
        weather = chance.choice(["dry", "dry", "rain"])
        for outing in _WEEKEND if day.weekday() >= 5 else _WEEKDAY:
            options = [p for p in places if p.category in outing.categories and p.opens <= outing.hour < p.closes]
            for person in people:
                if chance.random() < outing.share_of_days:
                    at = getattr(person, outing.start)
                    (place,) = chance.choices(options, [_pull(person, option, at, weather) for option in options])
                    person.visits[place.id] += 1
                    when = {"time": f"{day} {outing.hour:02}:{chance.randrange(60):02}", "timezone": ZONE}
                    yield {"user": person.id, "item": place.id, **when, "lat": at[0], "lon": at[1], "weather": weather}


def _pull(person: _Person, place: Place, at: Position, weather: str) -> float:
    distance_km = math.hypot(*((a - b) * km for a, b, km in zip(at, place.at, _KM_PER_DEGREE, strict=True)))
    liking = place.appeal + person.taste[place.tag] + 1.5 * (place.id in person.favourites)
    rained_out = weather == "rain" and place.category == "park"
    return math.exp(liking + 0.6 * math.log1p(person.visits[place.id]) - 1.6 * distance_km - 4 * rained_out)
