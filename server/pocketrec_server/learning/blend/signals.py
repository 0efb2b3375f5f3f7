"""The signals. To add one, list it here and give its formula in `fold_in` or `scoring`.

Every signal is 0 where there is no data for it, and then adds nothing to the score.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pocketrec_server.learning.export.areas import NEAREST_KM

#: Between two of these distances, in kilometres, the score falls with a slope of its own.
BAND_EDGES_KM = (NEAREST_KM, 0.1, 0.3, 1.0, 3.0, 10.0, 50.0, 13_000.0)
BANDS = tuple(f"within_{far:g}_km" for _, far in pairwise(BAND_EDGES_KM))
#: Steep enough that no habit outweighs a journey to another town.
_BAND_PRIORS = (0.0, 0.0, 0.0, 0.3, 0.7, 2.0, 4.0)
FREE = -np.inf


@dataclass(frozen=True)
class Signal:
    name: str
    #: None for a gate: something that ranks nothing by itself, but changes how much other signals count.
    criterion: str | None
    #: The reason that it speaks for.
    reason: str = ""
    #: Its weight before any training, and the least that training may leave.
    prior: float = 0.0
    floor: float = 0.0
    #: Whether it is cheap enough to compute for every item, and so helps to pick the shortlist.
    rough: bool = False
    #: Whether the network may bend it. One that it may not always moves the score in the direction of its weight.
    bent: bool = True
    #: A signal of the latest days has no data for a query about an earlier time. This gate says when that is.
    void_if: str = ""


SIGNALS = (
    Signal("factors", "taste", "taste", 1.5, rough=True),
    Signal("factor_odds", "taste", "taste"),
    Signal("context_factors", "taste", "context", 0.5, rough=True),
    Signal("popularity", "taste", "popular", 0.4, rough=True),
    Signal("loyalty", "taste", "popular", floor=FREE, rough=True),
    Signal("popular_lately", "taste", "trending", 0.2, rough=True, void_if="before_model"),
    Signal("popular_now", "taste", "trending", 0.1, rough=True, void_if="before_model"),
    Signal("pick", "taste", "pick", 1.5, floor=0.5, rough=True, bent=False),
    Signal("described", "taste", "", 0.15, rough=True),
    Signal("outing", "taste", "", 1.8, floor=FREE, rough=True),
    Signal("uniqueness", "taste", "", 0.5, floor=FREE, rough=True),
    Signal("neighbours", "similar", "neighbours", 0.5, rough=True),
    Signal("regression", "similar", "neighbours", 0.3),
    Signal("recent_neighbours", "similar", "neighbours", 0.3, floor=0.05, rough=True, void_if="before_history"),
    Signal("partners", "similar", "together", 0.2, rough=True),
    Signal("follows_recent", "similar", "together", 0.2, rough=True, void_if="before_history"),
    Signal("follows_here", "similar", "next", 0.4),
    Signal("partner_of_here", "similar", "next", 0.1),
    Signal("neighbour_of_here", "similar", "next"),
    Signal("is_here", "similar", floor=FREE),
    Signal("content", "similar", "content", 1.0, floor=0.1, rough=True),
    Signal("content_of_new", "similar", "content", 0.5, floor=0.5, bent=False),
    Signal("unlike_neighbours", "similar", "", 0.4, floor=0.2, rough=True, bent=False),
    Signal("unlike_content", "similar", "", 0.4, floor=0.2, bent=False),
    Signal("interest", "similar", "interest", 20.0, floor=2.0, rough=True, bent=False),
    Signal("neighbour_votes", "people", "people", 0.3, rough=True),
    Signal("location_trust", "people", "people", 0.1, rough=True),
    Signal("friends", "people", "friends", 0.3, floor=0.05, rough=True),
    Signal("influence", "people", "friends", 0.1, rough=True),
    Signal("known", "habit", "habit", 0.3, floor=FREE, rough=True),
    Signal("times", "habit", "habit", 0.3, rough=True),
    Signal("occasions", "habit", "habit", 0.5, rough=True),
    Signal("share", "habit", "habit", 0.1, rough=True),
    Signal("last_days", "habit", "habit", rough=True, void_if="before_history"),
    Signal("last_weeks", "habit", "habit", 0.2, rough=True, void_if="before_history"),
    Signal("last_months", "habit", "habit", 0.2, rough=True),
    Signal("last_events", "habit", "habit", floor=FREE, rough=True, void_if="before_history"),
    Signal("freshness", "habit", "habit", floor=FREE),
    Signal("in_context", "habit", "habit", 0.5),
    Signal("in_same_context", "habit", "habit", 0.15),
    Signal("context_lift", "habit", "habit", 0.5),
    Signal("at_this_hour", "habit", "habit", 0.5),
    Signal("from_here", "habit", "habit", 0.25),
    Signal("from_around", "habit", "habit", 0.1),
    Signal("liked", "habit", "habit", 0.5, floor=0.3, rough=True, bent=False),
    Signal("disliked", "habit", "", 8.0, floor=8.0, rough=True, bent=False),
    Signal("own_street", "habit", "area", 0.1),
    Signal("own_town", "habit", "area", 0.1),
    Signal("closeness", "near", "near", 0.8, floor=0.02, rough=True, bent=False),
    *(Signal(band, "near", "near", prior, bent=False) for band, prior in zip(BANDS, _BAND_PRIORS, strict=True)),
    Signal("placeless", "near", floor=FREE, bent=False),
    Signal("link_margin", "fit", "", 0.7, floor=0.7, bent=False),
    Signal("same_app_class", "fit", "fit", 0.5, floor=0.1, bent=False),
    Signal("cheapness", "price", "price", 0.4, floor=0.15, rough=True, bent=False),
    Signal("elbow_room", None),
    Signal("elbow_room_here", None),
    Signal("located", None),
    Signal("history_size", None),
    Signal("repeat_share", None),
    Signal("idle", None),
    Signal("at_home_here", None),
    Signal("familiar_context", None),
    Signal("before_model", None),
    Signal("before_history", None),
)
NAMES = tuple(signal.name for signal in SIGNALS)
