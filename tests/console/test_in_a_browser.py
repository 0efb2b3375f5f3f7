import re

from playwright.sync_api import expect, sync_playwright

from tests.support.fleet import wait_until
from tests.support.server_cli import Operator


def test_from_an_empty_install_to_a_release_on_a_phone(tmp_path, program):
    chromium, server = program("chromium"), Operator(tmp_path / "server")
    try:
        server.start()
        password = wait_until(lambda: re.search(r"password (\S+)", server.log()))[1]
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=chromium).new_page(viewport={"width": 360, "height": 700})
            complaints = []
            page.on("console", lambda message: complaints.append(message.text))
            page.goto(f"http://127.0.0.1:{server.port}/")
            page.get_by_label("Password").fill(password)
            page.keyboard.press("Enter")
            expect(page.get_by_role("button", name="Train now")).to_be_disabled()
            server.load("items", "item,title\na,Alpha\nb,Beta\n")
            page.reload()
            page.get_by_role("button", name="Train now").click()
            expect(page.get_by_role("heading", name="Release 1")).to_be_visible(timeout=180_000)
            assert page.evaluate("() => document.documentElement.scrollWidth") == 360
            assert complaints == []
    finally:
        server.kill()
