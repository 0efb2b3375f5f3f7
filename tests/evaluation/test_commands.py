"""`evaluate` and `reproduce`, and the report as a page."""

import csv
import io
import json
import re
from pathlib import Path

import polars as pl
import pytest
from click.testing import CliRunner
from playwright.sync_api import sync_playwright

from pocketrec_server.cli import main
from pocketrec_server.evaluation import evaluate
from tests.support import planted


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs the server's command line in a folder that holds the planted tables in `town`."""
    monkeypatch.chdir(tmp_path)
    Path("town").mkdir()
    for name, table in planted.tables(rated=True).items():
        pl.DataFrame(table).write_csv(f"town/{name}.csv")
    return lambda line: CliRunner().invoke(main, ["--data", "data", *line.split()], catch_exceptions=False)


def test_a_folder_gives_every_form_and_needs_no_database(command):
    result = command("evaluate town -m trustsvd,factors=4 --folds 2 -k 3 -k 5 --out out")
    assert result.exit_code == 0
    saved = json.loads(Path("out/report.json").read_text())
    assert list(saved["models"]) == ["popularity", "own-counts", "biases", "trustsvd,factors=4"]
    rmse = saved["models"]["trustsvd,factors=4"]["figures"]["all"]["rmse"]["value"]
    rows = {
        (row["model"], row["group"], row["metric"]): row
        for row in csv.DictReader(io.StringIO(Path("out/report.csv").read_text()))
    }
    row = rows["trustsvd,factors=4", "all", "rmse"]
    assert (float(row["value"]), row["against"]) == (rmse, "biases")
    assert float(row["difference_low"]) < float(row["difference"]) < float(row["difference_high"])
    assert f"{rmse:.4f}" in result.stdout and f"{rmse:.4f}" in Path("out/report.html").read_text()
    assert not Path("data").exists()


def test_stored_data_gives_the_figures_of_its_file(command):
    assert "no events" in command("evaluate -m mf").stderr
    command("import events town/events.csv")
    outputs = [
        command(f"evaluate {events} -m item-knn --task rating --format json").stdout
        for events in ("", "town/events.csv")
    ]
    stored, filed = (json.loads(output)["models"]["item-knn"]["figures"]["all"]["rmse"] for output in outputs)
    assert stored == pytest.approx(filed)


def test_the_documented_model_of_ones_own_runs(command):
    page = (Path(__file__).parents[2] / "docs" / "evaluation.md").read_text()
    Path("mine.py").write_text(re.search(r"```python\n# mine.py\n(.*?)```", page, re.DOTALL)[1])
    result = command("evaluate town -m mine.py:Liked,least=4 --format json --no-release-size")
    assert json.loads(result.stdout)["models"]["Liked,least=4"]["figures"]["all"]["ndcg@10"]["value"] > 0


def test_the_exit_code_is_an_error_only_when_every_model_asked_for_failed(command):
    some = command("evaluate town/events.csv -m trustsvd -m mf --format csv --no-release-size")
    assert (some.exit_code, "trustsvd failed" in some.stderr, "mf,all,rmse" in some.stdout) == (0, True, True)
    every = command("evaluate town/events.csv -m trustsvd --no-release-size")
    assert (every.exit_code, "needs trust" in every.stderr, "biases" in every.stdout) == (1, True, True)
    assert "goes with a file of EVENTS" in command("evaluate --test town/events.csv").stderr


def test_a_named_model_is_trained_and_answers(command):
    command("import events town/events.csv")
    assert command("train --model mf,factors=4").exit_code == 0
    Path("queries.csv").write_text("user,item\nu0,i3\nu0,i4\n")
    liked, disliked = (
        float(row["prediction"]) for row in csv.DictReader(io.StringIO(command("predict queries.csv").stdout))
    )
    assert liked > 3.5 > 2.5 > disliked
    assert "needs trust" in command("train --model trustsvd").stderr


@pytest.mark.parametrize(
    ("line", "name", "finding"),
    [
        ("trustsvd ratings.txt trust.txt", "trustsvd", "not within 0.005 of the published 0.787"),
        ("trust-k u.data", "ur-top-20", "item-knn: diversity@10"),
        ("tag-fusion user_artists.dat user_taggedartists.dat", "tag-fusion", "with tags removed, recall@10"),
        ("location-trust town/events.csv town/trust.csv", "location-trust", "user-knn: event_ndcg@10"),
    ],
)
def test_papers_run_on_files_in_their_publishers_layouts(command, line, name, finding):
    events, trust, tags = (pl.read_csv(f"town/{table}.csv") for table in ("events", "trust", "tags"))
    ratings = events.select("user", "item", "rating")
    ratings.write_csv("ratings.txt", separator=" ", include_header=False)
    trust.with_columns(value=1).write_csv("trust.txt", separator=" ", include_header=False)
    ratings.with_columns(time=881250949).write_csv("u.data", separator="\t", include_header=False)
    hetrec = {"user": "userID", "item": "artistID"}
    ratings.rename(hetrec | {"rating": "weight"}).write_csv("user_artists.dat", separator="\t")
    tags.rename(hetrec | {"tag": "tagID"}).with_columns(day=1).write_csv("user_taggedartists.dat", separator="\t")
    assert finding in command(f"reproduce {line} --out out").stdout
    assert finding in Path(f"out/{name}.html").read_text()


def test_trustsvd_reaches_its_published_figures(command, public_data):
    task = public_data / "tasks" / "filmtrust"
    held = pl.read_csv(task / "queries.csv").hstack(pl.read_csv(task / "answers.csv"))
    pl.concat([pl.read_csv(task / "events.csv"), held]).write_csv("ratings.csv")
    assert command(f"reproduce trustsvd ratings.csv {task / 'trust.csv'}").stdout.count(": within 0.005") == 2


def test_the_page_stands_alone_and_keeps_names_as_text(program, tmp_path):
    name = "<img src=x>"
    evaluate(models={name: "mf"}, k=(3, 5), release_size=False, **planted.tables(rated=True)).save(tmp_path)
    with sync_playwright() as playwright:
        page, requests = playwright.chromium.launch(executable_path=program("chromium")).new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.set_viewport_size({"width": 390, "height": 800})
        page.goto((tmp_path / "report.html").as_uri())
        assert len(requests) == 1
        assert page.get_by_role("img", name="ROC of lists").locator("polyline").count() == 4
        assert page.get_by_role("rowheader", name=name).count() > 3
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
