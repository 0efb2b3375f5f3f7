"""`mine`, on files and on stored events."""

import numpy as np
import pytest
from click.testing import CliRunner

from pocketrec_server.cli.group import main
from pocketrec_server.importing.datasets import read_dataset
from pocketrec_server.learning.dataset import MISSING
from pocketrec_server.learning.patterns.baskets import baskets_of

PLAIN = "1 2 10\n2 10\n10 3\n"
FREQUENT = "items,support\n10,3\n2,2\n2 10,2\n"
PRICED = "1 2 10:9:1 3 5\n2 10:4.5:2.5 2\n10 3:21:1 20\n"


@pytest.fixture
def run(tmp_path):
    def run(*arguments, text=None, fails=False):
        if text is not None:
            (tmp_path / "input.csv").write_bytes(text.encode())
            arguments = (*arguments, tmp_path / "input.csv")
        result = CliRunner().invoke(
            main, ["--data", str(tmp_path / "data"), *map(str, arguments)], catch_exceptions=False
        )
        assert bool(result.exit_code) == fails, result.output
        return result.stderr if fails else result.stdout

    return run


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        PRICED,
        "\ufeff# a note\r\n@CONVERTED_FROM_TEXT\r\n1 2 10 \r\n\r\n2  10 2\r\n10\t3",
        "1,2,10\n2,10,\n10,3,\n,,\n",
        '"1";"2";"10"\n"2";"10"\n"10";"3"\n',
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(run, text):
    assert run("mine", "frequent", "--min-support", 2, text=text) == FREQUENT


@pytest.mark.parametrize("support", ["0.5", "66%", "1.5", "2.0"])
def test_a_share_or_a_fraction_of_a_basket_rounds_up(run, support):
    assert run("mine", "frequent", "--min-support", support, text=PLAIN) == FREQUENT


def test_a_share_is_exact(run):
    assert run("mine", "frequent", "--min-support", "0.07", text="1\n" * 7 + "2\n" * 93).endswith("1,7\n")


def test_words_stay_text(run):
    text = "whole milk, =1+1\nwhole milk,=1+1,tea\n"
    assert run("mine", "frequent", "--min-support", 2, "--max-size", 1, text=text).split("\n")[1:3] in (
        ["'=1+1,2", "whole milk,2"],
        ["whole milk,2", "'=1+1,2"],
    )


def test_nothing_found_is_a_header_alone(run):
    assert run("mine", "frequent", "--min-support", 4, text=PLAIN) == "items,support\n"
    assert run("mine", "rules", "--min-support", 4, text=PLAIN) == "antecedent,consequent,support,confidence,lift\n"


def test_rules(run):
    lines = run("mine", "rules", "--min-support", 2, text=PLAIN + "4\n").splitlines()
    assert lines[1:] == ["2,10,2,1,1.333333", "10,2,2,0.666667,1.333333"]


def test_utility_over_all_and_over_a_window(run):
    assert run("mine", "utility", "-k", 3, text=PRICED) == "items,utility\n3 10,21\n3,20\n2 10,12.5\n"
    assert run("mine", "utility", "-k", 3, "--window", 2, text=PRICED).endswith("\n3,20\n2 10,4.5\n")
    each = run("mine", "utility", "-k", 1, "--window", 1, "--each-window", text=PRICED)
    assert each == "batch,items,utility\n1,1 2 10,9\n2,2 10,4.5\n3,3 10,21\n"


@pytest.mark.parametrize(
    ("arguments", "text", "cause"),
    [
        ("frequent --min-support 1", "Sales in May\n" + PLAIN, "line 1, 'Sales in May', is not whole numbers"),
        ("frequent --min-support 1", "1 -1 2 -1 -2\n", "is a sequence"),
        ("frequent --min-support 1", "# nothing\n", "no baskets"),
        ("frequent --min-support 1", "user,item\nann,tea\nbob,tea\n", "import events"),
        ("frequent --min-support 0", PLAIN, "out of range"),
        ("frequent --min-support nan", PLAIN, "not a number"),
        ("rules --min-support 1 --min-confidence 80", PLAIN, "such as 0.05 or 5%"),
        ("frequent --min-support 1", " ".join(map(str, range(40))), "raise the minimum support"),
        ("utility", PLAIN, "line 1, '1 2 10', is not items:total:utilities"),
        ("utility", PRICED + "1 2:3:3\n", "line 4, '1 2:3:3', does not have one utility for each"),
        ("utility", "1 2:0:3 -3\n", "0 or more"),
        ("utility", "1 2:0:3 x\n", "not a number"),
        ("utility --batch-size 2", PRICED, "need --window"),
        ("utility", None, "import events"),
    ],
)
def test_a_mistake_is_named(run, arguments, text, cause):
    assert cause in run("mine", *arguments.split(), text=text, fails=True)


def test_stored_events_are_split_by_person_and_pause_and_priced(run):
    run("import", "items", text="item,price\ntea,2.5\ncake,4\n")
    events = """user,item,time,count,action
        ann,tea,2026-03-04T10:00,2,
        ann,cake,2026-03-04T10:20,1,
        ann,tea,2026-03-04T15:00,1,
        bob,tea,2026-03-04T10:00,1,
        bob,cake,2026-03-04T10:00,1,buy
        bob,map,2026-03-04T10:00,3,
        bob,soup,2026-03-04T10:01,1,dislike
        bob,park,2026-03-04T10:02,1,visit
    """
    run("import", "events", text=events)
    assert run("mine", "frequent", "--min-support", 2) == "items,support\ntea,3\ncake,2\ncake tea,2\n"
    assert "tea,2\n" in run("mine", "frequent", "--min-support", 2, "--gap-minutes", 600)
    assert run("mine", "utility", "-k", 3) == "items,utility\ncake tea,15.5\ntea,10\ncake map tea,9.5\n"
    assert run("mine", "utility", "-k", 9, "--window", 1) == "items,utility\ntea,2.5\n"


def test_untimed_events_make_one_basket_a_person_and_anonymous_ones_none():
    data = read_dataset({"user": list("aaabc"), "item": list("xyzxx"), "time": [None, None, 1_770_000_000, None, None]})
    data.events.user[data.events.user == data.users.index("c")] = MISSING
    assert np.diff(baskets_of(data.events, 3).start).tolist() == [2, 1, 1]


@pytest.mark.parametrize(("name", "support", "count"), [("chess.txt", 1918, 254_944), ("retail.dat", 89, 7589)])
def test_published_counts(run, public_data, name, support, count):
    assert run("mine", "frequent", public_data / "baskets" / name, "--min-support", support).count("\n") == count + 1
