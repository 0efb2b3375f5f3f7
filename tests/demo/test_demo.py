import os
import re
import subprocess
import sys
import urllib.request

import psutil

from tests.support.server_cli import Operator


def start_demo(tmp_path, *arguments):
    """The user's real data folder and database are `tmp_path/real`, and temporary folders go to `tmp_path/tmp`."""
    (tmp_path / "tmp").mkdir()
    environment = os.environ | {
        "TMPDIR": str(tmp_path / "tmp"),
        "POCKETREC_SERVER_DATA": str(tmp_path / "real"),
        "POCKETREC_SERVER_DATABASE_URL": f"sqlite:///{tmp_path / 'real'}",
    }
    command = [sys.executable, "-m", "pocketrec_server.cli", *map(str, arguments)]
    return psutil.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)


def test_the_town_goes_round_the_whole_loop_and_leaves_nothing_behind(tmp_path):
    with start_demo(tmp_path, "demo") as demo:
        try:
            output = ""
            while "Console: " not in output and (line := demo.stdout.readline()):
                output += line
            with urllib.request.urlopen(re.search(r"Console: (\S+)", output)[1].rstrip("/") + "/healthz") as answer:
                assert answer.status == 200
            with urllib.request.urlopen(re.search(r"Touch page of device 1: (\S+)", output)[1]) as answer:
                assert b"touch.css" in answer.read()
            children = demo.children(recursive=True)
        finally:
            demo.terminate()
        assert demo.wait(60) == 0
    morning, evening, after = (
        re.findall(r"(?m)^ +\d  .*", part) for part in re.split(r"evening down|never again", output)
    )
    assert len(morning) == len(evening) == len(after) == 5
    assert re.search("cafe|bakery", morning[0])
    assert re.search("restaurant|bar|cinema", evening[0])
    assert re.search(r'never again" to (.+), still', output)[1] not in "".join(after)
    assert "has now sent: 1." in output
    assert len(children) >= 4
    assert not any(child.is_running() for child in children)
    assert [path.name for path in tmp_path.rglob("*")] == ["tmp"]


def test_a_folder_with_no_times_or_positions(tmp_path):
    ratings = [f"u{user},-{item},{1 + (user + item) % 5}" for user in range(12) for item in range(user, user + 9)]
    (tmp_path / "events.csv").write_text("\n".join(["user,item,rating", *ratings]))
    with start_demo(tmp_path, "--data", tmp_path / "kept", "demo", "--from", tmp_path, "--once") as demo:
        assert "With no position and no time" in demo.stdout.read()
        assert demo.wait() == 0
    assert len(Operator(tmp_path / "kept").ask("user\nu1", "-k", 3)) == 3


def test_it_refuses_a_data_folder_that_is_in_use(tmp_path):
    server = Operator(tmp_path / "server")
    server.load("events", "user,item\nann,cafe")
    assert "is in use" in server("demo", "--once", ok=False).output
