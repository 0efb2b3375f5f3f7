"""An operator's first day, in Chromium at the size of a phone, with a real server and real agents."""

import re
from contextlib import ExitStack

import pytest
from playwright.sync_api import sync_playwright

from tests.support.browser import PATIENCE_MS, expect
from tests.support.fleet import Agent, wait_until
from tests.support.server_cli import Operator

WIDTH = 390
MARKUP = "<img src=x>"
PLACES = f"""Code,Name,lat,lon,price
a,Alpha,60.170,24.940,3
b,Beta,60.172,24.950,5
c,{MARKUP},60.175,24.930,4
d,Nowhere,north,24.9,1
"""


@pytest.fixture
def running():
    with ExitStack() as stack:
        yield stack


def test_from_an_empty_install_to_a_rollout_and_back(tmp_path, program, running):
    chromium, server = program("chromium"), Operator(tmp_path / "server")
    running.callback(server.kill)
    server.start()
    browser = running.enter_context(sync_playwright()).chromium.launch(executable_path=chromium)
    page = browser.new_page(base_url=f"http://127.0.0.1:{server.port}", viewport={"width": WIDTH, "height": 800})
    page.set_default_timeout(PATIENCE_MS)
    complaints, hosts = [], set()
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error.message))
    page.on("request", lambda request: hosts.add(request.url.split("/")[2]))

    def follow(role, name):
        # Unlike `evaluate`, this outlives the reload of a page whose figures have just come.
        expect(page.locator("html")).to_have_js_property("scrollWidth", WIDTH)
        with page.expect_navigation():
            page.get_by_role(role, name=name, exact=True).first.click()

    def invite(name, user=None):
        follow("link", "Devices")
        follow("link", "Invite a device")
        if user:
            page.get_by_role("radio", name="A person's agent").check()
            page.get_by_role("combobox", name="Person").fill(user)
        page.get_by_label("Name of the device").fill(name)
        follow("button", "Make the invitation")
        expect(page.get_by_alt_text("QR code")).not_to_have_js_property("naturalWidth", 0)
        agent = Agent(tmp_path / (user or "kiosk"))
        agent(*page.get_by_text("pocketrec-agent join").inner_text().split()[1:])
        running.callback(agent.kill)
        return agent.start()

    def models():
        return [(agent.status["release"] or {}).get("model") for agent in (kiosk, ann)]

    def release(number):
        return page.get_by_role("region", name=f"Release {number}")

    page.goto("/")
    page.get_by_label("Password").fill(wait_until(lambda: re.search(r"password (\S+)", server.log()))[1])
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="What to do first")).to_be_visible()
    follow("link", "Models")
    page.get_by_label("Never").check()
    follow("button", "Save the schedule")

    follow("link", "Overview")
    follow("link", "Upload your data")
    page.locator("[type=file]").set_input_files(server.file(PLACES))
    follow("button", "Upload and check")
    expect(page.get_by_role("alert")).to_contain_text("which column is the item")
    page.get_by_role("combobox", name="Code").select_option("item")
    follow("button", "Check again")
    expect(page.get_by_text("1 line rejected: lat is not a number")).to_be_visible()
    follow("button", "Import 3 rows, without the rejected")
    expect(page.get_by_role("link", name=MARKUP)).to_be_visible()

    kiosk, ann = invite(MARKUP), invite("Laptop", "ann")
    follow("link", "Overview")
    follow("button", "Train now")
    expect(page.get_by_text("2 running it")).to_be_visible()
    first, _ = models()

    follow("link", MARKUP)
    page.get_by_label("Group").fill("lobby")
    page.get_by_role("application").click()
    follow("button", "Save")
    expect(page.get_by_role("textbox", name="Fixed position")).to_have_value(re.compile(r"60\.17\d*, 24\.9\d*"))
    follow("link", "Devices")
    wait_until(lambda: server.rows("SELECT 1 FROM samples"))
    follow("link", "Map")
    expect(page.get_by_text("Figures from")).to_be_visible()
    expect(page.get_by_role("application").get_by_text(MARKUP).first).to_be_visible()

    follow("link", "Preview")
    page.get_by_role("combobox", name="Person").fill("ann")
    with page.expect_navigation():
        page.get_by_role("application").press("Enter")
    on_device = ann.json(
        "recommend", "--at", page.get_by_role("textbox", name="Position").input_value().replace(" ", "")
    )
    expect(page.locator(".ranked a")).to_have_text([line["title"] for line in on_device])
    expect(page.get_by_role("img", name="Match against distance")).to_be_visible()

    ann("feedback", "b", "--action", "like")
    wait_until(lambda: server.items_from(ann))
    follow("link", "Models")
    page.get_by_label("Try first on the group").select_option("lobby")
    follow("button", "Train")
    follow("link", "Releases")
    expect(release(2).get_by_text("1 running it")).to_be_visible()
    second, still = models()
    assert second != first == still
    follow("button", "Roll out to all")
    expect(release(2).get_by_text("2 running it")).to_be_visible()
    assert models() == [second, second]

    follow("link", "Catalogue")
    follow("button", "Hide Alpha")
    follow("link", "Releases")
    follow("button", "Roll back to release 1")
    expect(release(1).get_by_text("2 running it")).to_be_visible()
    assert models() == [first, first]
    wait_until(lambda: {line["item"] for line in kiosk.json("recommend")} == {"b", "c"})
    assert (complaints, hosts) == ([], {f"127.0.0.1:{server.port}"})
