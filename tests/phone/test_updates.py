import shutil
from functools import cache

from flask import request

from pocketrec_server.fleet.phones import PREFIX
from pocketrec_server.web.phone import files
from pocketrec_server.web.phone.app import create_phone_app
from pocketrec_server.web.serving import WebServer, mounted
from tests.support.browser import expect
from tests.support.server_cli import Operator

#: Asks for a new version of the app, and gives the state in which it ends.
UPDATE = """async () => {
    const { installing } = await (await navigator.serviceWorker.ready).update();
    while (!["activated", "redundant"].includes(installing.state)) {
        await new Promise((resolve) => (installing.onstatechange = resolve));
    }
    return installing.state;
}"""


def test_a_new_version_of_the_app_is_used_only_once_all_of_it_has_come(chromium, program, tmp_path, monkeypatch):
    own, missing = shutil.copytree(files._OWN, tmp_path / "static"), set()
    monkeypatch.setattr(files, "_OWN", own)
    monkeypatch.setattr(files, "_files", cache(files._files.__wrapped__))
    with Operator(tmp_path / "server").store() as store:
        app = create_phone_app(store)
        app.before_request(lambda: ("", 503) if request.path in missing else None)
        server = WebServer(mounted(app, {PREFIX: app}), "127.0.0.1", 0)
        server.start()
        browser = chromium.launch(executable_path=program("chromium"))
        try:
            page = browser.new_page()
            page.goto(f"http://127.0.0.1:{server.port}/phone/")
            page.evaluate("import('/phone/join.js').then(({ keepApp }) => keepApp())")
            (own / "join.js").write_text(
                (own / "join.js").read_text("utf-8").replace("Join PocketRec", "Newer"), "utf-8"
            )
            files._files.cache_clear()
            missing.add("/phone.css")
            for state, heading in (("redundant", "Join PocketRec"), ("activated", "Newer")):
                assert page.evaluate(UPDATE) == state
                page.context.set_offline(True)
                page.reload()
                expect(page.get_by_role("heading")).to_have_text(heading)
                page.context.set_offline(False)
                missing.clear()
            assert len(page.evaluate("caches.keys()")) == 1
        finally:
            browser.close()
            server.stop()
