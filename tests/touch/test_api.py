import socket
import stat
import subprocess
import sys
import time
from contextlib import suppress

import psutil

from tests.support.cafes import NOON
from tests.support.fleet import wait_until
from tests.support.page import PageAgent


def test_with_no_server_the_api_answers_as_the_command_line_does(device):
    agent = device("u1", joined=False)
    status = agent.api("status")
    assert status["sync"] is None
    assert 0 <= time.time() - status["release"]["trained_s"] < 3600
    assert status["release"]["categories"] == [{"name": "museum", "items": 13}, {"name": "cafe", "items": 12}]
    moment, flags = {"time": NOON, "context": {"device": "phone"}}, ("--time", NOON, "--context", "device=phone")
    for path, body, command in [
        ("recommend", {"k": 3, "tilt": {"near": 2}}, ["-k", 3, "--tilt", "near=2"]),
        ("tradeoffs", {"criteria": ["price", "match"]}, ["--criteria", "price,match"]),
        ("search", {"text": "cafe"}, ["cafe"]),
        ("similar", {"item": "i3"}, ["i3"]),
    ]:
        results = agent.api(path, body | moment)["results"]
        assert results
        assert results == agent.json(path, *command, *flags)

    first = agent.items()[0]
    for action in ("never", "view"):
        agent.api("feedback", {"item": first, "action": action})
    assert agent.api("why-not", {"item": first})["limits"]
    assert agent.api("undo", {"item": first, "action": "never"})["action"] == "never"
    assert [given["action"] for given in agent.api("history")["feedback"]] == ["view"]
    assert first in agent.items()

    for body, cause in [
        (b"{", "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (b'{"item": "\\ud800"}', "not JSON"),
        ([], "JSON object"),
        ({"radius": 1}, "no field 'radius'"),
        ({"k": "3"}, "k must be a whole number"),
        ({"at": [1]}, "at must be"),
        ({"at": [91, 0]}, "no position"),
        (b'{"max_price": NaN}', "max_price must be a number"),
        ({"tilt": {"fun": 1}}, "no criterion"),
        ({"categories": "cafe"}, "must be a list"),
        ({"time": "soon"}, "no time"),
    ]:
        response = agent.request("/api/recommend", body)
        assert (response.status, cause in response.content.decode()) == (400, True), response.content
    assert agent.request("/api/feedback", {}).status == 400
    assert agent.request("/api/recommend", b" " * 300_000).status == 413


def test_only_the_holder_of_the_token_gets_in(device):
    agent = device("u1", joined=False)
    for path, body in [("/api/status", None), ("/api/privacy", None), ("/api/feedback", {"item": "i1"})]:
        for wrong in ("", "Bearer ", "Bearer \xe9", f"Bearer {agent.token[:-1]}"):
            assert agent.request(path, body, Authorization=wrong).status == 401
        assert agent.request(path, body, Host=f"example.test:{agent.port}").status == 403
        for origin in ("null", "http://example.test", f"http://127.0.0.1:{agent.port + 1}"):
            assert agent.request(path, body, Origin=origin).status == 403
    assert agent.api("history") == {"feedback": []}
    assert agent.request("/api/visitor/leave", {}).status == 403

    index = agent.request("/", Authorization="")
    assert (index.status, agent.token.encode() in index.content) == (200, False)
    assert "default-src 'none'" in index.headers["Content-Security-Policy"]
    assert agent.request("/touch/__init__.py").status == 404
    for name in ("page.json", "page.html"):
        assert stat.S_IMODE((agent.folder / name).stat().st_mode) == 0o600

    token = agent.token
    assert agent.stop() == 0
    assert "is not being served" in agent("page", "--wait", 0, ok=False).output
    assert agent.start().token == token
    assert token not in agent("page", "--new-token").stdout
    assert agent.request("/api/status").status == 401
    assert token not in agent.log()


def test_a_kiosk_that_was_never_online_has_visitors_and_no_settings(device):
    kiosk = device(None, joined=False)
    fresh = kiosk.items()
    for path, body in [("privacy", None), ("privacy/pause", {}), ("me/export", None), ("share", {"on": True})]:
        assert kiosk.request(f"/api/{path}", body).status == 403

    def wait(seconds):
        kiosk.rows("UPDATE feedback SET recorded_s = recorded_s - ?", seconds)

    kiosk.api("feedback", {"item": fresh[0], "action": "never"})
    wait(100)
    kiosk.api("visitor/stay", {})
    wait(100)
    assert fresh[0] not in kiosk.items()
    wait(100)
    kiosk.api("visitor/stay", {})
    assert kiosk.items()[0] == fresh[0]
    assert kiosk.api("history") == {"feedback": []}


def test_a_taken_port_does_not_stop_the_page(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        monkeypatch.setenv("POCKETREC_AGENT_PAGE_PORT", str(taken.getsockname()[1]))
        agent = PageAgent(tmp_path / "agent")
        try:
            assert agent.start().api("status")["release"] is None
            wait_until(lambda: "takes another" in agent.log())
        finally:
            agent.kill()


def test_the_page_gives_its_memory_back_and_ends_with_the_service(tmp_path, monkeypatch):
    monkeypatch.setenv("POCKETREC_AGENT_PAGE_REST_S", "1")
    agent = PageAgent(tmp_path / "agent")

    def serving():
        with suppress(psutil.Error):
            children = psutil.Process(agent.process.pid).children()
            return [child for child in children if "pocketrec_agent.web.process" in child.cmdline()]

    try:
        agent.start().api("status")
        wait_until(lambda: serving() == [])
        assert agent.api("status")["release"] is None
    finally:
        agent.kill()

    def port_is_free():
        with suppress(OSError), socket.create_server(("127.0.0.1", agent.port)):
            return True

    wait_until(port_is_free)


def test_neither_a_list_nor_the_waiting_service_imports_flask():
    code = "import sys, pocketrec_agent.cli.lists, pocketrec_agent.cli.run; sys.exit('flask' in sys.modules)"
    assert subprocess.call([sys.executable, "-c", code]) == 0
