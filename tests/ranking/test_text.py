"""Cold starts, search, and related items."""

import math
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pocketrec_server.learning.dataset import Item
from pocketrec_shared.context import context_token
from pocketrec_shared.ranking.query import Feedback, Limits, Moment, Query
from pocketrec_shared.release.strings import terms
from tests.support.world import CENTRE, DAY_S, MONDAY_S, World, dataset, event, ids, spot


def place(name, km, category, *tags, **facts):
    return Item(name, name, None, category, tags, *spot(km), **facts)


@pytest.fixture(scope="module")
def guide():
    return World(
        dataset(
            items=[
                place("Sakura", 0.3, "restaurant", "sushi"),
                place("Roma", 0.25, "restaurant", "pizza"),
                place("Napoli", 0.9, "restaurant", "pizza"),
                place("Umi", 1.0, "restaurant", "sushi"),
                place("Café Aalto", 0.1, "cafe"),
                place("Old Fort", 0.35, "castle", pick=True),
            ]
        )
    )


HERE = Query(Moment(at=CENTRE))


def test_with_no_events_distance_and_picks_make_the_list(guide):
    found = guide.person().recommend(HERE)
    assert ids(found) == ["Old Fort", "Café Aalto", "Roma", "Sakura", "Napoli", "Umi"]
    assert found[0].reasons == ["a featured pick"]
    assert found[1].reasons == ["100 m away"]


def test_with_no_events_one_choice_brings_in_the_tags(guide):
    found = guide.person(None, [Feedback("Sakura")]).recommend(HERE)
    assert ids(found).index("Umi") < ids(found).index("Napoli")
    assert "sushi" in found[ids(found).index("Umi")].reasons[0]


def test_an_interest_lifts_what_matches_it(guide):
    found = guide.person().recommend(Query(Moment(at=CENTRE, context={"interest": "Pizza"}), k=2))
    assert ids(found) == ["Roma", "Napoli"]
    assert found[0].reasons[0] == "what you asked for"


def test_an_item_newer_than_the_model_is_recommended_from_its_tags(town):
    new = [Item(style, category="museum", tags=(style,)) for style in ("modern", "classic")]
    ranker = town.with_items([*town.dataset.items, *new])
    for liked, expected in (("p2", ["modern", "classic"]), ("p6", ["classic", "modern"])):
        old = [item.id for item in town.dataset.items]
        assert ids(ranker.person(None, [Feedback(liked)]).recommend(Query(limits=Limits(exclude=old)))) == expected
    assert "modern" in ids(ranker.person(None, [Feedback("modern")]).recommend(Query(k=100)))


def test_search_ignores_case_and_accents_and_says_when_nothing_matches(guide):
    person = guide.person()
    assert ids(person.search("CAFE aalto!", HERE)) == ["Café Aalto"]
    assert ids(person.search("pizza", Query(Moment(at=spot(1))))) == ["Napoli", "Roma"]
    assert ids(person.search("pizza", HERE)) == ["Roma", "Napoli"]
    for text in ("pizzas", "piz"):
        assert ids(person.search(text, HERE)) == ["Roma", "Napoli"]
    for text in ("noodles", ""):
        assert person.search(text, HERE).notes[-1] == f"No item matches {text!r}."


words = st.lists(st.sampled_from(["red", "green", "blue", "tea", "cake"]), min_size=1, max_size=6)


@given(st.lists(words, min_size=1, max_size=12), words)
def test_relevance_is_the_tf_idf_cosine(guide, documents, query):
    items = [
        *(Item(item.id) for item in guide.dataset.items),
        *(Item(f"d{n}", " ".join(d)) for n, d in enumerate(documents)),
    ]
    frequency = Counter(word for document in documents for word in set(document))

    def unit(text):
        weights = {
            w: (1 + math.log(n)) * math.log(len(items) / frequency[w])
            for w, n in Counter(text).items()
            if w in frequency
        }
        return {word: weight / math.hypot(*weights.values()) for word, weight in weights.items()}

    cosines = {
        f"d{n}": sum(unit(d).get(w, 0) * weight for w, weight in unit(query).items()) for n, d in enumerate(documents)
    }
    found = guide.with_items(items).person(None).search(" ".join(query), Query(k=20))
    assert {line.item: line.relevance for line in found} == pytest.approx(
        {k: v for k, v in cosines.items() if v}, abs=2e-3
    )


def test_more_like_this(guide):
    assert ids(guide.person().similar("Sakura", HERE))[0] == "Umi"
    assert "Sakura" not in ids(guide.person().similar("Sakura", HERE))


def test_often_chosen_together():
    baskets = [("bread", "butter"), ("tea", "cake")]
    events = [
        event(f"u{user}", item, time_s=MONDAY_S + day * DAY_S)
        for user in range(4)
        for day, basket in enumerate(baskets)
        for item in basket
    ]
    assert ids(World(dataset(events)).person().together("bread", Query())) == ["butter"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [("Café_Bar 24/7", ["cafe", "bar", "24", "7"]), ("Пышечная!", ["пышечная"]), ("寿司bar", ["寿", "司", "bar"])],
)
def test_terms_never_change_since_releases_hold_them(text, expected):
    assert terms(text) == expected


def test_context_tokens_never_change_since_releases_hold_them():
    assert context_token("weather", "rain") == 3391304954
