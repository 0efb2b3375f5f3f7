"""What a host answers."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(slots=True)
class Recommendation:
    """One line of a list. `dataclasses.asdict` gives its JSON form."""

    item: str
    #: The item's id where it has no title.
    title: str
    category: str | None
    score: float
    #: The coordinates of the skyline. In a ranked list they are match, people and near, and add up to the score.
    criteria: dict[str, float | None]
    #: What each of the seven criteria adds to the score.
    parts: dict[str, float]
    skyline: bool
    reasons: list[str]
    #: In the trade-offs view: "closest", "best match" and the like.
    labels: list[str]
    #: In a search, and among similar items: how well the item answers, from 0 to 1.
    relevance: float | None
    distance_km: float | None
    price: float | None
    #: None where the hours are unknown.
    open: bool | None
    #: True where nothing is known of the person, or the context is one that the release has never met.
    fallback: bool


class Listing(list[Recommendation]):
    """A list, with `notes` that say why it is short or a fallback."""

    def __init__(self, results: Iterable[Recommendation], notes: list[str]) -> None:
        super().__init__(results)
        self.notes = notes


@dataclass(frozen=True)
class WhyNot:
    """Why an item is not on a page: the `limits` that it fails or, with none, its `rank` and what beat it."""

    item: str
    message: str
    limits: list[str]
    rank: int | None
    beaten_by: list[str]
