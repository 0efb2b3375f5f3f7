import subprocess

import pytest

from pocketrec_server.cli.group import COMMANDS
from pocketrec_server.store.names import ensure_items
from tests.support.cafes import HERE, NOON
from tests.support.fleet import Agent

AT_HOME = f"user,lat,lon\nu0,{HERE[0]},{HERE[1]}\n"


def items(rows):
    return [row["item"] for row in rows]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(server, command):
    assert "Usage:" in server(command, "--help").stdout


def test_before_any_training(server):
    assert "pocketrec-server train" in server("recommend", server.file("user\nu0"), ok=False).output
    assert "nothing to train on" in server("train", ok=False).output
    assert server.rows("SELECT state FROM jobs") == [("failed",)]


def test_rows_stand_alone_and_come_in_their_order(trained):
    users = ["u1", "u0", "stranger", "u1"]
    rows = trained.ask("user\n" + "\n\n".join(users), "-k", 3)
    assert [(row["query"], row["rank"]) for row in rows] == [(q, r) for q in "1234" for r in "123"]
    for number, user in enumerate(users):
        assert items(rows[3 * number : 3 * number + 3]) == items(trained.ask(f"user\n{user}", "-k", 3))
    assert [row["fallback"] for row in rows[::3]] == ["false", "false", "true", "false"]


def test_limits_and_pages(trained):
    assert set(items(trained.ask(AT_HOME, "--category", "Cafe", "--max-price", 6, "--exclude", "i2"))) == {
        "i0",
        "i4",
        "i6",
    }
    assert set(items(trained.ask(AT_HOME, "--radius", 0.25))) == {"i0", "i1", "i2"}
    assert trained.ask(AT_HOME, "-k", 3, "--offset", 3) == trained.ask(AT_HOME, "-k", 6)[3:]
    refused = trained("recommend", trained.file(AT_HOME + "u1,,\n"), "--radius", 1, ok=False)
    assert ("query 2: a radius needs a position" in refused.stderr, refused.stdout) == (True, "")


def test_the_other_views(trained):
    assert {row["category"] for row in trained.ask(AT_HOME, "--search", "museum")} == {"museum"}
    assert trained.ask(AT_HOME, "--similar", "i2")[0]["category"] == "cafe"
    assert {row["category"] for row in trained.ask(AT_HOME, "--together", "i2")} <= {"cafe"}
    assert {row["skyline"] for row in trained.ask(AT_HOME, "--tradeoffs", "match,near")} == {"true"}
    (absent,) = trained.ask(AT_HOME, "--why-not", "i20", "--max-price", 5)
    assert "price" in absent["limits"]
    trained("recommend", trained.file(AT_HOME), "--search", "a", "--similar", "i1", ok=False)


def test_an_empty_list_says_why(trained):
    answer = trained("recommend", trained.file(AT_HOME), "--category", "zoo")
    assert (answer.stdout.count("\n"), "zoo" in answer.stderr) == (1, True)


def test_predict(trained):
    rows = trained.csv("predict", trained.file("user,item\nu0,i0\nstranger,unknown\n"))
    assert [row["query"] for row in rows] == ["1", "2"]
    assert all(3 <= float(row["prediction"]) <= 5 for row in rows)


def test_a_prediction_does_not_depend_on_the_rows_around_it(trained):
    rows = ["u1,i3,2026-03-04T12:00Z,rain", "u0,i0,,", "stranger,i3,,sun", "u1,i0,,", "u0,i0,,", "u1,none,,rain"]

    def predictions(some):
        found = trained.csv("predict", trained.file("\n".join(["user,item,time,weather", *some])))
        return [float(row["prediction"]) for row in found]

    together = predictions(rows)
    assert len(set(together)) > 3
    assert together == pytest.approx([value for row in rows for value in predictions([row])], abs=1e-4)


def test_a_seed_gives_the_same_model_again(trained):
    trained("train", "--repeats")
    trained("train", "--repeats", "--seed", 1)
    first, again, other = trained.rows("SELECT digest FROM models ORDER BY id")
    assert first == again != other


def test_no_repeats_except_in_a_category(trained):
    trained.load("events", "user,item\nu0,i0\nu0,i1\n")
    trained("train", "--no-repeats", "--repeats-in", "museum=yes")
    assert {"i0", "i1"} & set(items(trained.ask(AT_HOME, "-k", 24))) == {"i1"}


def test_items_change_with_no_training(trained):
    trained.load("items", "item,title,category\nnew,=cmd(),cafe\n")
    trained("items", "hide", "i0")
    rows = trained.ask(AT_HOME, "-k", 30)
    assert {"new", "i0"} & set(items(rows)) == {"new"}
    assert "'=cmd()" in [row["title"] for row in rows]
    assert trained.rows("SELECT count(*), count(DISTINCT model_id) FROM releases") == [(1, 1)]
    trained("items", "unhide", "i0", "nothing", ok=False)
    assert "i0" in trained("items", "list", "--hidden").stdout


def test_an_item_that_only_a_device_named_waits_for_approval(trained):
    with trained.store() as store, store.write() as connection:
        ensure_items(connection, ["secret"], withheld=True)
    trained("train", "--repeats")
    assert "secret" not in items(trained.ask(AT_HOME, "-k", 30))
    assert "secret" in trained("items", "list", "--waiting").stdout
    trained("items", "approve", "--all")
    assert "secret" in items(trained.ask(AT_HOME, "-k", 30))


def test_a_local_time_with_no_position_is_the_catalogues(trained):
    trained.load("items", "item,opening_hours\ni0,Mo-Su 08:00-09:00\n")
    ((now_s,),) = trained.rows("SELECT max(created_s) FROM releases")
    ((tomorrow,),) = trained.rows("SELECT date(?, 'unixepoch', '+1 day')", now_s)
    rows = trained.ask(f"user,time\nu0,{tomorrow} 08:30\nu0,{tomorrow}T08:30:00Z\n", "-k", 24)
    assert [row["query"] for row in rows if row["item"] == "i0"] == ["1"]


def test_a_device_gives_the_servers_list(trained, tmp_path):
    trained("pack", "--user", "u3", tmp_path / "u3.pocketrec")
    agent = Agent(tmp_path / "agent")
    agent("install", tmp_path / "u3.pocketrec")
    on_device = agent.json("recommend", "--at", "60.18,24.94", "--time", f"{NOON}+02:00")
    on_server = trained.ask(f"user,time,lat,lon\nu3,{NOON},60.18,24.94\n")
    assert len(on_device) == 10
    assert items(on_device) == items(on_server)
    assert [row["score"] for row in on_device] == pytest.approx([float(row["score"]) for row in on_server], abs=1e-5)


def test_queries_from_a_pipe(trained):
    done = subprocess.run(
        trained.command("recommend", "-", "-k", 1), input=b"user\nu0\n", capture_output=True, check=True
    )
    assert done.stdout.startswith(b"query,rank,item,score,skyline,fallback,reasons,")
