"""A device that never meets its server: it has a packed release, its commands and `Recommender`."""

import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from datetime import datetime, timedelta, timezone
from pathlib import Path
from unittest.mock import Mock

import pytest

from pocketrec_agent import Recommender
from pocketrec_agent.cli import COMMANDS
from pocketrec_shared.errors import PocketRecError
from pocketrec_shared.ranking.ranker import Ranker
from pocketrec_shared.release.bundle import read_bundle, write_bundle
from pocketrec_shared.release.part import Part
from pocketrec_shared.runtime import Graph
from tests.support.cafes import HERE, NOON, import_and_train
from tests.support.fleet import Agent, Server

FLAGS = ("--at", "60.17,24.94", "--time", NOON)


@pytest.fixture(scope="module")
def packs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packs")
    server = import_and_train(Server(folder / "server"))
    for user in ("u0", "u1"):
        server("pack", "--user", user, folder / user)
    Agent(folder / "installed")("install", folder / "u0")
    return folder


@pytest.fixture
def agent(packs, tmp_path):
    return Agent(shutil.copytree(packs / "installed", tmp_path / "agent"))


@pytest.fixture
def recommender(agent):
    with Recommender(agent.folder) as recommender:
        yield recommender


def items(listing):
    return [result["item"] if isinstance(result, dict) else result.item for result in listing]


def scores(recommender):
    return {result.item: result.score for result in recommender.recommend(24, at=HERE, time=NOON)}


def test_commands_and_python_give_the_same_answers(agent, recommender):
    asked = {"at": HERE, "time": NOON}
    for arguments, listing in (
        (["recommend"], recommender.recommend(**asked)),
        (["tradeoffs", "--criteria", "price,match"], recommender.tradeoffs(["price", "match"], **asked)),
        (["search", "museum", "number"], recommender.search("museum number", **asked)),
        (["similar", "i2"], recommender.similar("i2", **asked)),
        (["together", "i2"], recommender.together("i2", **asked)),
    ):
        assert agent.json(*arguments, *FLAGS) == [asdict(result) for result in listing]
    assert agent.json("why-not", "i1", *FLAGS) == asdict(recommender.why_not("i1", **asked))
    assert float(agent("predict", "i2", *FLAGS).stdout) == pytest.approx(recommender.predict("i2", **asked), abs=1e-4)
    first = agent.json("recommend", *FLAGS)[0]
    assert first.keys() >= {"item", "score", "criteria", "skyline", "reasons"}
    assert agent("recommend", *FLAGS).stdout.splitlines()[1].split()[:2] == ["1*", first["item"]]


def test_flags_limit_the_list_and_notes_go_to_standard_error(agent):
    limits = ("--category", "Cafe", "--max-price", 6, "--exclude", "i2")
    assert sorted(items(agent.json("recommend", *FLAGS, *limits))) == ["i0", "i4", "i6"]
    assert agent("recommend", *FLAGS, *limits).stderr
    assert sorted(items(agent.json("recommend", *FLAGS, "--radius", 0.15))) == ["i0", "i1"]
    page = agent.json("recommend", *FLAGS, "-k", 3, "--offset", 2)
    assert items(page) == items(agent.json("recommend", *FLAGS))[2:5]


def test_asking_records_nothing(agent):
    before = {path: path.stat().st_mtime_ns for path in agent.folder.rglob("*")}
    agent("recommend")
    assert {path: path.stat().st_mtime_ns for path in agent.folder.rglob("*")} == before


def test_feedback_from_another_connection_changes_the_very_next_list_and_undo_restores_it(agent, recommender):
    before = scores(recommender)
    best, worst = next(iter(before)), list(before)[-1]
    agent("feedback", best, "--action", "never")
    assert best not in scores(recommender)
    recommender.feedback(worst, "like", time=NOON)
    assert scores(recommender)[worst] > before[worst]
    assert recommender.undo().item == worst
    agent("feedback", best, "--action", "undo")
    assert scores(recommender) == before
    assert agent.json("outbox") == []


def test_feedback_that_takes_the_row_of_undone_feedback_counts_in_its_place(agent, recommender):
    first, second, third, *_ = scores(recommender)
    recommender.feedback(first, "never")
    assert first not in scores(recommender)
    recommender.undo()
    recommender.feedback(second, "never")
    assert {first, second} & scores(recommender).keys() == {first}
    agent("undo")
    recommender.feedback(third, "never")
    assert {second, third} & scores(recommender).keys() == {second}


def test_the_outbox_shows_a_reduced_position_and_the_stated_time(agent, recommender):
    when = datetime(2026, 3, 4, 12, tzinfo=timezone(timedelta(hours=9)))
    recommender.feedback("i1", rating=4, at=(60.171234, 24.941234), time=when, context={"Weather": " Rain"})
    [event] = agent.json("outbox")
    assert (event["action"], event["rating"], event["context"]) == ("rate", 4, {"weather": "rain"})
    assert (event["time"], event["offset"]) == (when.timestamp(), 9 * 3600)
    assert event["lat"] != 60.171234 and event["lat"] == pytest.approx(60.171234, abs=0.001)


def test_a_long_lived_recommender_follows_an_install(agent, recommender, packs):
    before = scores(recommender)
    [loaded] = (agent.folder / "release").glob("*.loaded")
    written = loaded.stat().st_mtime_ns
    assert "another person's profile" in agent("install", packs / "u1", ok=False).stderr
    agent("install", packs / "u1", "--replace")
    assert loaded.stat().st_mtime_ns == written, "only the profile has changed"
    assert scores(recommender) != before
    assert "already" in agent("install", packs / "u1").stdout


def test_threads_can_share_a_recommender(agent, recommender):
    def use(number):
        recommender.feedback(f"i{number}", "never")
        return f"i{number}" in scores(recommender)

    with ThreadPoolExecutor(4) as pool:
        assert not any(pool.map(use, range(12)))
    assert agent.status["queued"] == 12


def test_a_bad_pack_leaves_the_old_release_working(agent, recommender, packs, tmp_path):
    before, parts, path = scores(recommender), read_bundle(packs / "u1")[0], tmp_path / "bad"
    path.write_bytes((packs / "u1").read_bytes()[:-200])
    assert "damaged" in agent("install", path, ok=False).stderr
    model = Part.from_shipped(parts["model"])
    hollow = replace(model, arrays={name: array * 0 for name, array in model.arrays.items()})
    write_bundle(path, hollow.shipped(), parts["catalogue"], parts["profile"])
    assert "failed its test" in agent("install", path, "--replace", ok=False).stderr
    with Recommender(agent.folder) as fresh:
        assert scores(fresh) == before


def test_installing_again_mends_a_damaged_part(agent, packs):
    next((agent.folder / "release").glob("*.model")).write_bytes(b"junk")
    assert "install" in agent("recommend", ok=False).stderr
    agent("install", packs / "u0")
    assert agent.json("recommend")


def test_a_process_maps_what_the_install_loaded_and_does_without_where_it_is_damaged(agent, packs, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delattr(Ranker, "load")
        mapped = agent.json("recommend", *FLAGS)
    [path] = (agent.folder / "release").glob("*.loaded")
    good = path.read_bytes()
    path.write_bytes(good[: len(good) // 2])
    assert agent.json("recommend", *FLAGS) == mapped
    assert "already" in agent("install", packs / "u0").stdout
    assert path.read_bytes() == good


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["recommend", "--at", "north"], "no position"),
        (["recommend", "--at", "95,0"], "no position"),
        (["recommend", "--time", "3/4/26"], "no time"),
        (["recommend", "--context", "rain"], "NAME=VALUE"),
        (["recommend", "--tilt", "luck=2"], "no criterion"),
        (["recommend", "--radius", "1"], "needs a position"),
        (["similar", "nothing"], "nothing"),
        (["feedback", "i1", "--action", "rate"], "needs a rating"),
        (["feedback", "i1", "--rating", "nan"], "rating"),
        (["feedback", "i1", "--time", "2999-01-01"], "future"),
        (["feedback", "i1", "--rating", "45"], "ratings here run from"),
        (["undo"], "no feedback"),
        (["sync"], "join"),
        (["join", "hello"], "no invitation"),
    ],
)
def test_a_mistake_gets_one_clear_message(agent, arguments, cause):
    assert cause in agent(*arguments, ok=False).stderr
    assert agent.status["queued"] == 0


def test_without_a_release_feedback_works_and_a_list_says_what_to_do(tmp_path):
    with Recommender(tmp_path / "new") as recommender:
        with pytest.raises(PocketRecError, match="no release yet"):
            recommender.recommend()
        assert recommender.feedback("a").item == "a"


def test_a_list_imports_nothing_that_only_syncing_needs(agent):
    agent("feedback", "i1")
    command = [sys.executable, "-X", "importtime", *agent.command("recommend")[1:]]
    imported = set(re.findall(r"\| +(\w+)", subprocess.run(command, capture_output=True, text=True, check=True).stderr))
    assert "onnxruntime" in imported
    assert not imported & {"sqlite_utils", "paho", "cryptography", "psutil", "filelock", "ssl"}


def test_the_service_starts_without_what_only_a_joined_or_travelling_device_needs():
    script = "import sys, pocketrec_agent.cli.run; print(*sys.modules)"
    imported = set(subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split())
    assert "pocketrec_agent.service" in imported and not imported & {"numpy", "paho", "ssl"}


def test_a_graph_that_is_not_in_use_is_let_go_of_and_loaded_again(recommender, monkeypatch):
    def graphs_loaded_after(drops):
        for _ in range(drops):
            recommender.drop_unused()
        loading.reset_mock()
        assert (recommender.recommend(time=NOON), recommender.tradeoffs(time=NOON)) == answers
        return loading.call_count

    recommender.drop_unused()
    answers = recommender.recommend(time=NOON), recommender.tradeoffs(time=NOON)
    monkeypatch.setattr("pocketrec_shared.ranking.ranker.Graph", loading := Mock(wraps=Graph))
    assert [graphs_loaded_after(drops) for drops in (1, 1, 2)] == [0, 0, 1]


def test_every_command_is_documented():
    docs = "".join(path.read_text() for path in (Path(__file__).parents[2] / "docs").glob("*.md"))
    assert [name for name in COMMANDS if not re.search(f"(`|pocketrec-agent ){name}\\b", docs)] == []
