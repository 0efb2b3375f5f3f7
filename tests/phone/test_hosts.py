"""The browser's host against Python's: the same tokens, inputs, lists and words from the same files."""

import json
import random
import time
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from pocketrec_agent import Recommender
from pocketrec_agent.releases.installed import Installed
from pocketrec_shared.actions import Action
from pocketrec_shared.context import context_token, full_context
from pocketrec_shared.options import build_query
from pocketrec_shared.places import Place, Places
from pocketrec_shared.privacy import PERSONAL_LEVELS, Level, Policy, Zone, rounded
from pocketrec_shared.ranking import wording
from pocketrec_shared.ranking.query import Feedback, Moment
from pocketrec_shared.ranking.ranker import Ranker
from pocketrec_shared.release.strings import terms
from tests.support.fleet import Agent
from tests.support.phone import CATEGORIES, HERE, PHONE, WEATHERS, WORDS, ZONE, invitation, join, near, open_backend

VECTORS = json.loads(Path(__file__).with_name("vectors.json").read_text("utf-8"))
HOSTS = {
    "terms": (terms, "catalogue.terms"),
    "token": (context_token, "context.contextToken"),
    "context": (
        full_context,
        "(stated, time_s, utc_offset_s) => "
        "Object.fromEntries(context.fullContext({ context: stated, time_s, utc_offset_s }))",
    ),
    "distance": (wording.distance, "wording.distance"),
    "when": (
        lambda usual, context, same: wording._when({name: context[name] for name in usual}, context, same),
        "(usual, now, same) => wording.when(usual, new Map(Object.entries(now)), same)",
    ),
    "rounded": (lambda at: list(rounded(at)), "(at) => privacy.reduce(privacy.defaultChoices(), {at, context: {}}).at"),
}
MODULES = ("host/catalogue", "host/context", "host/wording", "device/privacy", "device/releases")
#: Scores this close are ties: the two runtimes round differently.
TIE = 2e-3
#: These turn on comparisons, which rounding tips once in a long while.
VERDICTS = ("reasons", "skyline", "labels")


@pytest.fixture(scope="module")
def page(town_server, chromium, program):
    """The phone of `u1`, which senses nothing, like the agent below."""
    browser = chromium.launch(executable_path=program("chromium"))
    page = browser.new_page(**PHONE)
    join(page, invitation(town_server, "u1", f"http://127.0.0.1:{town_server.port}"))
    open_backend(page)
    page.evaluate("backend.privacy.pause(null)")
    for module in MODULES:
        page.evaluate("async (path) => { window[path.split('/')[1]] = await import(`/phone/${path}.js`); }", module)
    yield page
    browser.close()


@pytest.fixture(scope="module")
def agent(town_server, tmp_path_factory):
    agent = Agent(tmp_path_factory.mktemp("hosts") / "agent").join(town_server, "u1")
    agent("sync")
    return agent


@pytest.mark.parametrize("name", HOSTS)
def test_both_hosts_meet_the_vectors(page, name):
    in_python, in_javascript = HOSTS[name]
    arguments, expected = map(list, zip(*VECTORS[name], strict=True))
    assert [in_python(*given) for given in arguments] == expected
    assert page.evaluate(f"(all) => all.map((given) => ({in_javascript})(...given))", arguments) == expected


def random_query(draw):
    options = {
        "at": near(draw),
        "context": {"weather": draw.choice([*WEATHERS, "hail"])},
        "tilt": {draw.choice(["near", "match", "people", "price"]): draw.choice([0, 0.5, 3])},
        "categories": draw.sample([*CATEGORIES, "zoo"], 2),
        "max_price": 5,
        "open_now": False,
        "exclude": ["p4", "p5", "nowhere"],
        "offset": draw.choice([10, 120]),
    }
    query = {name: value for name, value in options.items() if draw.random() < (0.8 if name == "at" else 0.25)}
    if draw.random() < 0.25:
        query.setdefault("context", {})["interest"] = draw.choice(WORDS)
    if "at" in query and draw.random() < 0.25:
        query["radius_km"] = draw.choice([0.4, 2])
    return query


def server_list(server, when, query):
    row = {"user": "u1", "time": when.isoformat(), **dict(zip(("lat", "lon"), query.get("at", ()), strict=False))}
    row |= query.get("context", {})
    flags = [] if query.get("open_now", True) else ["--any-hours"]
    flags += [f"--tilt={name}={factor}" for name, factor in query.get("tilt", {}).items()]
    for name, flag in (("categories", "--category"), ("exclude", "--exclude")):
        flags += [f"{flag}={value}" for value in query.get(name, ())]
    for name, flag in (("max_price", "--max-price"), ("radius_km", "--radius"), ("offset", "--offset")):
        flags += [f"{flag}={query[name]}"] if name in query else []
    return [line["item"] for line in server.ask(f"{','.join(row)}\n{','.join(map(str, row.values()))}", *flags)]


def browser_list(page, when, query):
    script = """async ([ms, query]) => {
        const now = Date.now;
        Date.now = () => ms;
        return backend.list(query).finally(() => (Date.now = now));
    }"""
    return page.evaluate(script, [when.timestamp() * 1000, query])


def assert_same(found, listing):
    """Line by line, the scores agree. Where the items do too, as they must without a tie, so does every number.

    Gives whether the order is the very same, and whether the verdicts are.
    """
    same_verdicts = True
    assert found["notes"] == listing.notes
    assert [line["score"] for line in found["results"]] == pytest.approx([line.score for line in listing], abs=TIE)
    for rank, (line, expected) in enumerate(zip(found["results"], map(asdict, listing), strict=True), 1):
        if line["item"] == expected["item"]:
            same_verdicts &= [line.pop(name) for name in VERDICTS] == [expected.pop(name) for name in VERDICTS]
            assert line == {
                name: pytest.approx(value, abs=TIE) if isinstance(value, float | dict) else value
                for name, value in expected.items()
            }
        else:
            assert rank in (1, len(listing)) or sum(abs(other.score - line["score"]) < TIE for other in listing) > 1
    return [line["item"] for line in found["results"]] == [line.item for line in listing], same_verdicts


def some_time(draw):
    return datetime.fromtimestamp(int(time.time()) + draw.randrange(30 * 86_400), ZoneInfo(ZONE))


def test_browser_agent_and_server_give_the_same_top_ten_for_100_random_queries(page, agent, town_server):
    draw, agreed, lists = random.Random(1), [], set()
    with Recommender(agent.folder) as recommender:
        for _ in range(100):
            when, query = some_time(draw), random_query(draw)
            listing = recommender.recommend(time=when, **query)
            assert server_list(town_server, when, query) == [line.item for line in listing]
            agreed.append(assert_same(browser_list(page, when, {"view": "recommend", **query}), listing))
            lists.add(tuple(line.item for line in listing))
    in_order, in_verdicts = np.sum(agreed, axis=0)
    assert in_order >= 90 and in_verdicts >= 98
    assert len(lists) >= 80


def test_the_other_views_agree(page, agent):
    draw, agreed = random.Random(2), []
    with Recommender(agent.folder) as recommender:
        for text, item, criteria in [
            ("CREME cafe", "p0", ["match", "near"]),
            ("寿司", "p9", ["match", "people", "near"]),
            ("nobody's word", "p399", ["price", "near"]),
        ] * 3:
            when, query = some_time(draw), random_query(draw) | {"offset": 0}
            for view, name, value in (
                ("search", "text", text),
                ("similar", "item", item),
                ("tradeoffs", "criteria", criteria),
            ):
                listing = getattr(recommender, view)(value, time=when, **query)
                agreed.append(assert_same(browser_list(page, when, {"view": view, name: value, **query}), listing))
    assert sum(not same_verdicts for _, same_verdicts in agreed) <= 1


def test_the_graphs_get_equal_inputs_after_feedback_and_undo(page, agent):
    parts = Installed(agent.folder).open()
    ranker, profile = Ranker(parts["model"], parts["catalogue"]), parts["profile"]
    moment = {
        "at": HERE,
        "time_s": 1_799_020_800,
        "utc_offset_s": 7200,
        "context": {"mood": "Calm", "interest": "jazz"},
    }
    bare = {
        "time_s": int(profile.arrays["history_time_s"][3]) + 9,
        "utc_offset_s": 0,
        "context": {"network": "offline"},
    }
    fresh = [("p7", "like", moment), ("nowhere", "like", moment), ("p8", "never", bare), ("p9", "dislike", bare)]
    undone = [(ranker.catalogue.id(profile.arrays["history_item"][3]), "choose", bare), ("p399", "like", bare)]
    person = ranker.person(
        profile, *([Feedback(i, Action.of(a), None, Moment(**m)) for i, a, m in events] for events in (fresh, undone))
    )
    script = """async ([fresh, undone, moment, query, names]) => {
        const { ranker, profile } = await new releases.Releases().current();
        const events = (rows) => rows.map(([item, action, moment]) => ({ item, action, moment }));
        const inputs = (await ranker.person(profile, events(fresh), events(undone))).inputs(moment, query);
        const plain = ({ type, dims, data }) => [type, dims, Array.from(data, Number)];
        return [Object.keys(inputs), Object.fromEntries(names.map((name) => [name, plain(inputs[name])]))];
    }"""
    for now in (moment | {"link_kbps": 300, "memory_mb": 2048}, bare):
        query = {"k": 7, "offset": 3, "tilt": {"match": 2, "habit": 3}, "categories": ["bar"], "exclude": ["p1", "x"]}
        expected = person.inputs(build_query(Moment(**now), **query))
        own = [name for name in expected if name.startswith("history_") or name not in person.arrays]
        names, found = page.evaluate(script, [fresh, undone, now, query, [*own, "context_weight"]])
        assert set(names) == set(expected)
        assert len(expected["history_item"]) == len(profile.arrays["history_item"]) + 3 - 1
        for name, (dtype, shape, values) in found.items():
            np.testing.assert_array_equal(np.array(values, dtype).reshape(shape), expected[name], name, strict=True)


def test_feedback_is_reduced_as_the_agent_would(page):
    draw, cases, expected = random.Random(3), [], []
    spot, zone = (60.171, 24.94), {"name": "clinic", "at": (60.165, 24.94), "radius_m": 200}
    for _ in range(300):
        levels = {name: draw.choice(["local", "coarse", "coarse"]) for name in ("device", "network")}
        levels["location"] = draw.choice(["local", "coarse", "coarse", "exact"])
        at = (HERE[0] + draw.uniform(-0.01, 0.01), HERE[1] + draw.uniform(-0.005, 0.005))
        context = {"device": "phone", "network": "wifi", "weather": "rain"}
        context |= {"place": draw.choice(["home", "work", "street"]), "activity": draw.choice(["walking", "reading"])}
        policy = Policy(
            PERSONAL_LEVELS | {name: Level[level.upper()] for name, level in levels.items()}, [Zone(**zone)]
        )
        reduced = policy.reduce_moment(Moment(at, context=context), Places([Place(spot)]))
        expected.append({"at": reduced.at and list(reduced.at), "context": reduced.context})
        choices = {"levels": levels, "zones": [zone], "spots": [{"at": spot, "accuracy_m": 0}]}
        cases.append([choices, {"at": at, "context": context}])
    assert page.evaluate("(cases) => cases.map((one) => privacy.reduce(...one))", cases) == expected
    assert 30 < sum(one["at"] is not None for one in expected) < 270
    defaults = page.evaluate("privacy.defaultChoices().levels")
    assert defaults == {name: PERSONAL_LEVELS[name].name.lower() for name in defaults}
