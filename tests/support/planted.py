"""Small synthetic data sets with a known answer."""

import numpy as np

from pocketrec_server.importing.datasets import read_dataset

CAMPS, USERS, ITEMS = 3, 60, 45
WORDS = ("sailing", "baking", "chess")


def camp_of(name):
    """Users are `u0`, `u1`, ... and items `i0`, `i1`, .... People like the items of their own camp."""
    return int(name[1:]) % CAMPS


def tables(rated, seed=0):
    """Trust, tags and titles all follow the camps. `newcomer` has no events and trusts `u0`; nobody chose `unseen`."""
    rng = np.random.default_rng(seed)
    events = {"user": [], "item": [], "rating": [], "weather": []}
    trust, tags = {"user": ["newcomer"], "trusted": ["u0"]}, {"user": [], "item": [], "tag": []}
    for user in range(USERS):
        for item in range(ITEMS):
            liked = user % CAMPS == item % CAMPS
            if rng.random() < (0.5 if rated else 0.55 if liked else 0.02):
                events["user"].append(f"u{user}")
                events["item"].append(f"i{item}")
                events["rating"].append(int(rng.integers(4, 6) if liked else rng.integers(1, 3)) if rated else None)
                events["weather"].append(str(rng.choice(["rain", "sun"])))
                if liked:
                    for column, value in zip(tags.values(), (f"u{user}", f"i{item}", WORDS[item % CAMPS]), strict=True):
                        column.append(value)
        for step in (1, 2, 3, 5, 8):
            trust["user"].append(f"u{user}")
            trust["trusted"].append(f"u{(user + step * CAMPS) % USERS}")
    items = {
        "item": [*(f"i{item}" for item in range(ITEMS)), "unseen"],
        "title": [*(f"{WORDS[item % CAMPS]} {item}" for item in range(ITEMS)), "sailing anew"],
    }
    return {"events": events, "items": items, "trust": trust, "tags": tags}


def dataset(rated, seed=0):
    return read_dataset(**tables(rated, seed))


def weather_tables(seed=0):
    """Everyone rates even items high in the rain and low in the sun, and odd items the other way round."""
    rng = np.random.default_rng(seed)
    user, item, rain = rng.integers(30, size=1500), rng.integers(10, size=1500), rng.integers(2, size=1500)
    events = {
        "user": [f"u{number}" for number in user],
        "item": [f"i{number}" for number in item],
        "rating": np.where(item % 2 != rain, 5, 1).tolist(),
        "weather": np.where(rain, "rain", "sun").tolist(),
        "company": rng.choice(["alone", "family", ""], 1500).tolist(),
    }
    return {"events": events}


def from_rows(header, *rows):
    """A table from lines such as `"ann cafe 4"`."""
    return dict(zip(header.split(), map(list, zip(*(row.split() for row in rows), strict=True)), strict=True))
