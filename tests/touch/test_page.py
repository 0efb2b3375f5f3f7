import json
import re

import pytest
from playwright.sync_api import sync_playwright

from tests.support.browser import PATIENCE_MS, expect
from tests.support.fleet import wait_until


@pytest.fixture(scope="module")
def browser(program):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def page(browser):
    """At a small phone's size. A script's error, a breach of the content policy or a request elsewhere fails it."""
    page, complaints = browser.new_page(viewport={"width": 340, "height": 700}, reduced_motion="reduce"), []
    page.set_default_timeout(PATIENCE_MS)
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("console", lambda said: "Failed to load" in said.text or complaints.append(said.text))
    page.on("request", lambda sent: re.match("file:|http://127.0.0.1:", sent.url) or complaints.append(sent.url))
    yield page
    page.close()
    assert complaints == []


def listed(page):
    page.wait_for_selector("#results[aria-busy=false]")
    assert page.evaluate("() => document.documentElement.scrollWidth") == 340
    return page.locator("article.card").evaluate_all("cards => cards.map(card => card.dataset.item)")


def card(page, item):
    return page.locator(f'article[data-item="{item}"]')


def tap(within, name, role="button"):
    """Once the page is drawn: a click is lost on a button that is replaced under it."""
    target = within.get_by_role(role, name=name, exact=True)
    target.page.wait_for_selector("#results[aria-busy=true]", state="detached")
    target.click()


def test_a_person_steers_their_list_with_no_server(device, page):
    agent = device("u1", joined=False)
    page.goto((agent.folder / "page.html").as_uri())
    first, second, third, *_ = before = listed(page)
    assert before == agent.items(k=12)
    assert "token" not in page.url
    expect(page.locator("footer")).to_contain_text("Model trained")

    card(page, first).get_by_role("button", name="Never").press("Enter")
    expect(card(page, first)).to_be_hidden()
    expect(page.locator("article :focus")).to_have_count(1)
    tap(page, "Undo")
    expect(card(page, first)).to_be_visible()
    tap(card(page, second), "Not now")
    expect(card(page, second)).to_be_hidden()
    tap(card(page, third), "Like")
    expect(card(page, third).get_by_role("button", name="Like")).to_have_attribute("aria-pressed", "true")
    page.reload()
    assert second not in listed(page)
    assert [(given["item"], given["action"]) for given in agent.api("history")["feedback"]] == [(third, "like")]

    tap(page, "Cafe")
    tap(page, "Tune")
    page.get_by_role("slider", name="Nearness").press("End")
    page.get_by_role("button", name=re.compile("Change$")).click()
    page.get_by_label("Position").fill("north")
    tap(page, "Use this")
    expect(page.get_by_role("alert")).to_contain_text("latitude, longitude")
    page.get_by_label("Position").fill("60.19, 24.94")
    page.get_by_label("Time of day").select_option("night")
    tap(page, "Use this")
    asked = {"at": [60.19, 24.94], "context": {"interest": "cafe", "daypart": "night"}, "tilt": {"near": 4}}
    assert listed(page) == agent.items(k=12, exclude=[second], **asked)

    tap(page, "Trade-offs", "link")
    page.get_by_label("Weigh up").select_option(label="Price and distance")
    asked["categories"] = ["cafe"]
    skyline = agent.api("tradeoffs", asked | {"criteria": ["price", "near"], "k": 8, "exclude": [second]})["results"]
    assert listed(page) == [result["item"] for result in sorted(skyline, key=lambda result: result["distance_km"])]
    expect(page.locator(".plot .point")).to_have_count(len(skyline))

    tap(page, "For you", "link")
    page.get_by_role("searchbox").fill("zebra")
    assert listed(page) == ["odd/%1"]
    tap(page, "<img src=x onerror=alert(1)> zebra")
    tap(page, "More like this", "link")
    expect(page.get_by_role("heading", level=1)).to_have_text("More like <img src=x onerror=alert(1)> zebra")
    assert listed(page)

    agent.stop()
    tap(page, "For you", "link")
    expect(page.get_by_role("alert")).to_contain_text("is not running")


def test_each_visitor_starts_afresh_and_reaches_the_server_with_no_name(town, device, page):
    kiosk = device(None)
    page.clock.install()
    page.goto(kiosk.url + "wrong")
    expect(page.get_by_role("alert")).to_contain_text("pocketrec-agent page")
    page.goto(kiosk.url)
    fresh = listed(page)
    expect(page.get_by_role("link")).to_have_text(["For you", "Trade-offs", "Yours"])

    tap(page, "Get started")
    for answer in ("Museum", "Next"):
        tap(page.get_by_role("dialog"), answer)
    page.get_by_role("group", name="sound good").get_by_role("button").last.click()
    for answer in ("Next", "As far as it takes", "Show my list"):
        tap(page, answer)
    expect(page.get_by_text("follows your answers")).to_be_visible()
    assert listed(page) != fresh
    tap(page, "Start again")
    expect(page.get_by_role("button", name="Get started")).to_be_visible()
    assert listed(page) == fresh

    tap(card(page, fresh[0]), "Never")
    expect(card(page, fresh[0])).to_be_hidden()
    page.get_by_role("searchbox").fill("cafe")
    page.clock.fast_forward(89_000)
    expect(page.get_by_role("dialog", name="Still there?")).to_be_visible()
    page.clock.fast_forward(20_000)
    expect(page.get_by_role("searchbox")).to_be_empty()
    assert listed(page) == fresh
    assert kiosk.rows("SELECT * FROM feedback") == []
    assert page.evaluate("() => Object.keys(localStorage)") == ["pocketrec.token"]
    stored = "SELECT user_id FROM events WHERE device_id = ?"
    wait_until(lambda: town.rows(stored, kiosk.device) == [(None,), (None,)])


def test_privacy_family_and_own_data(town, device, page):
    ann, bob = device("u2"), device("u4")
    bob.api("me/family", {"action": "ask", "user": "u2"})
    page.goto(ann.url)
    tap(page, "Settings", "link")

    page.get_by_role("group", name="Location").get_by_label("Device only").check()
    expect(page.get_by_role("group", name="Location")).to_contain_text("Leaves this device: nothing")
    page.get_by_label("Name", exact=True).fill("clinic")
    tap(page, "Add zone")
    expect(page.get_by_role("button", name="Remove clinic")).to_be_visible()
    assert re.search(r"(?s)location +local.*clinic +60.17,24.94", ann("privacy").stdout)
    tap(page, "Pause for an hour")
    expect(page.get_by_role("button", name="Resume", exact=True)).to_be_visible()
    assert "is paused" in ann("privacy").stdout

    tap(page, "Accept: u4")
    expect(page.get_by_role("button", name="End: u4")).to_be_visible()
    assert [trusted["user"] for trusted in bob.api("me/family")["trusting"]] == ["u2"]
    tap(page, "End: u4")
    expect(page.get_by_role("button", name="End: u4")).to_be_hidden()
    page.get_by_label("Their name").fill("u4")
    tap(page, "Ask to trust")
    expect(page.get_by_role("button", name="Withdraw: u4")).to_be_visible()
    circle = bob.api("me/family")
    assert (circle["trusting"], circle["asked_by"]) == ([], ["u2"])

    with page.expect_download() as download:
        tap(page, "Download")
    assert len(json.loads(download.value.path().read_text())["events"]) == 8
    tap(page, "See it")
    expect(page.get_by_role("dialog")).to_contain_text("Events")
    page.keyboard.press("Escape")
    tap(page, "Erase…")
    page.get_by_label("To confirm").fill("u4")
    tap(page, "Erase for good")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_be_visible()
    page.get_by_label("To confirm").fill("u2")
    tap(page, "Erase for good")
    expect(page.get_by_role("heading", name="Almost ready")).to_be_visible()
    assert town.rows("SELECT name FROM users WHERE name IN ('u2', 'u4')") == [("u4",)]
