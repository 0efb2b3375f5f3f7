"""The app as a person uses it: Chromium at a phone's size, over HTTPS through the reverse proxy of deploy/."""

import http.client
import json
import os
import re
import ssl
import time
from base64 import b64encode
from dataclasses import replace
from hashlib import sha256

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from pocketrec_server.rights.people import erase_person
from pocketrec_shared.privacy import rounded
from pocketrec_shared.release.part import Part
from tests.support.browser import PATIENCE_MS, expect
from tests.support.phone import HERE, PHONE, Proxy, invitation, join, open_backend, wait_for_list

#: The next batch is stored, and its acknowledgement never comes.
LOSE_AN_ACK = """() => {
    const real = fetch;
    window.lost = new Promise((resolve) => {
        window.fetch = async (url, options) => {
            const answer = await real(url, options);
            if (url !== "v1/events") return answer;
            window.fetch = real;
            resolve();
            throw new TypeError("cut");
        };
    });
}"""
#: All that the origin stores but the app's own files, as text.
STORED = """async () => {
    const { read } = await import("/phone/device/storage.js");
    const values = await Promise.all(["identity", "journal", "choices", "installed", "parts", "pending"].map(read));
    return JSON.stringify([values.filter(Boolean), Object.keys(localStorage)]);
}"""


@pytest.fixture(scope="module")
def proxy(town_server, program, tmp_path_factory):
    proxy = Proxy(program("nginx"), program("openssl"), tmp_path_factory.mktemp("proxy"), town_server.port)
    proxy.start()
    yield proxy
    proxy.stop()


class Phone:
    """A browser with a profile on disk, which trusts the proxy's certificate and no other."""

    def __init__(self, launch, server, proxy):
        self._launch, self._server, self._proxy = launch, server, proxy
        self.errors, self.requested = [], []
        self.switch_on()

    def switch_on(self, offline=False):
        self.context = self._launch(offline=offline)
        self.context.set_default_timeout(PATIENCE_MS)
        self.context.on("request", lambda request: self.requested.append(request.url))
        self.page = self.context.pages[0]
        self.page.on("pageerror", lambda error: self.errors.append(error))

    def join(self, user):
        join(self.page, invitation(self._server, user, self._proxy.url))
        self.device = self.page.evaluate(
            "async () => (await (await import('/phone/device/storage.js')).read('identity')).device"
        )
        return self.page

    def items(self):
        wait_for_list(self.page)
        return self.page.locator("article.card").evaluate_all("(cards) => cards.map((card) => card.dataset.item)")

    def tap(self, item, button):
        """By the key: the page ignores a second touch in a row, and two quick ones of a test could count as that."""
        wait_for_list(self.page)
        self.page.locator(f"article.card[data-item={item}]").get_by_role("button", name=button).press("Enter")

    def sync(self):
        self.page.evaluate("backend.ownData.summary()")

    def stored_events(self, columns="items.name, action"):
        query = f"SELECT {columns} FROM events JOIN items ON items.id = item_id WHERE device_id = ? ORDER BY seq"
        return self._server.rows(query, self.device)

    def until(self, condition):
        """Playwright handles nothing unless it is called, so the wait is made in the page."""
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, "the condition never came true"
            self.page.wait_for_timeout(20)


@pytest.fixture
def phone(chromium, program, town_server, proxy, tmp_path):
    key = x509.load_pem_x509_certificate(proxy.certificate.read_bytes()).public_key()
    pin = b64encode(sha256(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).digest()).decode()

    def launch(offline):
        return chromium.launch_persistent_context(
            tmp_path / "profile",
            executable_path=program("chromium"),
            args=[f"--ignore-certificate-errors-spki-list={pin}"],
            offline=offline,
            env={"PATH": os.environ["PATH"], "HOME": tmp_path},  # Installing an app writes a launcher there.
            geolocation={"latitude": HERE[0], "longitude": HERE[1], "accuracy": 10},
            permissions=["geolocation"],
            **PHONE,
        )

    phone = Phone(launch, town_server, proxy)
    yield phone
    phone.context.close()
    assert phone.errors == []
    assert {url for url in phone.requested if not url.startswith((proxy.url, "blob:"))} == set()


def test_the_proxy_exposes_the_phone_routes_alone(proxy, town_server):
    def status(path, body=None):
        tls = ssl.create_default_context(cafile=proxy.certificate)
        connection = http.client.HTTPSConnection("127.0.0.1", proxy.port, context=tls)
        connection.request("POST" if body else "GET", path, body)
        with connection.getresponse() as response:
            connection.close()
            return response.status

    assert [status(path) for path in ("/", "/phone", "/phone/", "/phone/v1/release")] == [302, 301, 200, 401]
    private = ("/login", "/healthz", "/metrics", "/phone/../login", "/phone/%2e%2e/healthz", "/phone/..%2fhealthz")
    assert {status(path) for path in (*private, "/phone//healthz", "/phone/login", "/phones")} == {404}
    assert [status(path, b" " * 1_100_000) for path in ("/phone/v1/events", "/phone/owntracks")] == [413, 200]


def test_installed_then_offline_it_lists_and_learns_and_feedback_arrives_once(phone, proxy):
    page = phone.join("u2")
    assert "code" not in page.url
    browser, app = phone.context.new_cdp_session(page), {"manifestId": f"{proxy.url}/phone/"}
    assert browser.send("Page.getInstallabilityErrors") == {"installabilityErrors": []}
    browser.send("PWA.install", app)
    assert "badgeCount" in browser.send("PWA.getOsAppState", app)

    # Airplane mode, and a cold start.
    phone.context.close()
    proxy.stop()
    try:
        phone.switch_on(offline=True)
        page = phone.page
        page.goto(f"{proxy.url}/phone/")
        expect(page.locator("#results[aria-busy=false]")).to_contain_text(re.compile(r"\d k?m"))
        expect(page.locator("footer")).to_contain_text("Working offline")
        before = phone.items()
        assert len(before) >= 10
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]

        liked = before[0]
        page.locator(f"[data-item={liked}]").get_by_role("button", name="Like").tap()
        expect(page.get_by_text("You like ")).to_be_visible()
        never = next(item for item in phone.items() if item != liked)
        phone.tap(never, "Never")
        phone.until(lambda: never not in phone.items())
        regretted = next(item for item in phone.items() if item != liked)
        phone.tap(regretted, "Never")
        phone.until(lambda: regretted not in phone.items())
        page.get_by_role("button", name="Undo").tap()
        phone.until(lambda: regretted in phone.items())
        page.reload()
        assert never not in phone.items()
        expect(page.locator("footer")).to_contain_text("2 to send")
        assert phone.stored_events() == []
    finally:
        proxy.start()

    page.evaluate(LOSE_AN_ACK)
    phone.context.set_offline(False)
    page.evaluate("lost")
    assert phone.stored_events() == [(liked, "like"), (never, "never")]
    page.reload()
    expect(page.locator("footer")).to_contain_text("In touch with the server")
    expect(page.locator("footer")).not_to_contain_text("to send")
    assert phone.stored_events() == [(liked, "like"), (never, "never")]


def test_a_new_release_counts_feedback_once_and_an_undo_reaches_it(phone, town_server):
    page = phone.join("u3")
    open_backend(page)
    history = """async (item) => {
        const { Releases } = await import("/phone/device/releases.js");
        const { read } = await import("/phone/device/storage.js");
        const release = await new Releases().current();
        const inputs = (await release.person(await read("journal"))).inputs({}, { k: 1, offset: 0 });
        const rows = [...inputs.history_item.data.keys()];
        const own = rows.filter((row) => release.ranker.catalogue.id(inputs.history_item.data[row]) === item);
        return own.map((row) => (inputs.history_fresh.data[row] ? "fresh" : "trained"));
    }"""
    rank = """async () => {
        const { results } = await backend.list({ k: 400, open_now: false, at: [60.17, 24.94] });
        return results.findIndex(({ item }) => item === "p333");
    }"""
    before = page.evaluate(rank)
    page.evaluate("backend.feedback({ item: 'p333', action: 'like' })")
    assert 0 <= page.evaluate(rank) < before
    phone.sync()
    assert page.evaluate(history, "p333") == ["fresh"]
    town_server("train", "--repeats")

    # A download that was damaged on its way changes nothing, and is tried again.
    page.evaluate(
        "window.real = fetch; fetch = (url, how) => url.includes('parts') ? new Response('x') : real(url, how); 0"
    )
    phone.sync()
    assert "damaged" in page.evaluate("backend.status()")["sync"]["problem"]
    assert page.evaluate(history, "p333") == ["fresh"]

    # A release that is replaced between its manifest and its parts is asked for again in the same round.
    page.evaluate(
        """() => {
            fetch = async (url, how) => {
                if (!url.endsWith("release")) return real(url, how);
                fetch = real;
                const manifest = await (await real(url, how)).json();
                manifest.parts.profile.digest = "0".repeat(64);
                return Response.json(manifest);
            };
        }"""
    )
    phone.sync()
    assert page.evaluate("fetch === real") and page.evaluate("backend.status()")["sync"]["problem"] is None
    assert page.evaluate(history, "p333") == ["trained"]
    newest = town_server.rows("SELECT digest FROM models ORDER BY id")[-1]
    assert town_server.rows("SELECT running_model FROM devices WHERE id = ?", phone.device) == [newest]

    # A server that has lost what it acknowledged gets it again.
    for table in ("events", "receipts"):
        town_server.rows(f"DELETE FROM {table} WHERE device_id = ?", phone.device)
    phone.sync()
    assert phone.stored_events() == [("p333", "like")]

    page.evaluate("backend.undo('p333', 'like')")
    assert page.evaluate(history, "p333") == []
    phone.sync()
    assert phone.stored_events() == []
    assert town_server.rows("SELECT reason FROM quarantine") == []


def test_a_release_that_fails_its_test_is_reported_and_changes_nothing(phone, town_server):
    page = phone.join("u9")
    open_backend(page)
    running = page.evaluate("backend.status()")["release"]["id"]
    key, digest, content = town_server.rows("SELECT id, digest, content FROM catalogues ORDER BY id")[-1]
    good = Part.from_shipped(content)
    bad = replace(good, arrays={**good.arrays, "item_lat": good.arrays["item_lat"][:3]}).shipped()
    update = "UPDATE catalogues SET digest = ?, content = ? WHERE id = ?"
    town_server.rows(update, sha256(bad).hexdigest(), bad, key)
    try:
        phone.sync()
        assert page.evaluate("backend.status()")["release"]["id"] == running
        assert len(page.evaluate("backend.list({})")["results"]) == 10
        (listed,) = (device for device in town_server.json("devices") if device["id"] == phone.device)
        assert "was not installed" in listed["status"]["release_error"]
    finally:
        town_server.rows(update, digest, content, key)
    phone.sync()
    assert page.evaluate("backend.status()")["sync"]["problem"] is None


def test_no_position_leaves_near_where_the_app_was_opened_or_the_person_stayed(phone, town_server):
    page = phone.join("u4")
    open_backend(page)

    def like_at(north):
        at = [HERE[0] + north, HERE[1]]
        phone.context.set_geolocation({"latitude": at[0], "longitude": at[1], "accuracy": 10})
        phone.until(lambda: page.evaluate("backend.status()")["moment"]["at"] == at)
        page.evaluate("backend.feedback({ item: 'p1', action: 'like' }).then(() => backend.shown(['p399']))")
        phone.sync()
        return phone.stored_events("events.lat, events.lon")[-1]

    assert like_at(0) == like_at(0.0015) == (None, None)
    assert like_at(0.01234) == rounded((HERE[0] + 0.01234, HERE[1]))
    page.evaluate("const now = Date.now; Date.now = () => now() + 31 * 60_000; 0")
    assert like_at(0.01234) == (None, None)
    page.evaluate("backend.privacy.setLevel('location', 'exact')")
    assert like_at(0.00011) == (HERE[0] + 0.00011, HERE[1])
    page.evaluate("(at) => backend.privacy.addZone({ name: 'z', at, radius_m: 300 })", HERE)
    assert like_at(0.00022) == (None, None)

    counted = "SELECT sum(shown) FROM results JOIN items ON items.id = item_id WHERE device_id = ? AND name = 'p399'"
    phone.sync()
    assert town_server.rows(counted, phone.device) == [(2,)]
    sensed = dict(town_server.rows("SELECT sensor, value FROM samples WHERE device_id = ?", phone.device))
    assert sensed.keys() == {"device", "network"}
    assert json.loads(sensed["device"])["class"] == "phone"


def test_a_typed_code_trust_export_and_erasure(phone, proxy, town_server):
    page, code = phone.page, invitation(town_server, "u5", proxy.url).rpartition("=")[2]
    page.goto(proxy.url)
    page.get_by_label("Invitation code").fill("AAAAA-AAAAA")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("does not know that code")
    page.get_by_label("Invitation code").fill(code.lower())
    page.keyboard.press("Enter")
    phone.tap(phone.items()[0], "Not now")

    page.get_by_role("link", name="Settings").tap()
    page.get_by_label("Their name on this server").fill("u6")
    page.get_by_role("button", name="Ask to trust").tap()
    expect(page.get_by_role("button", name="Withdraw: u6")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").tap()
    assert len(json.loads(download.value.path().read_text())["events"]) == 42

    assert "u5" in page.evaluate(STORED)
    page.get_by_role("button", name="Erase…").tap()
    page.get_by_label("To confirm").fill("u5")
    page.get_by_role("button", name="Erase for good").tap()
    expect(page.get_by_role("heading", name="Join PocketRec")).to_be_visible()
    assert page.evaluate(STORED) == "[[],[]]"
    assert town_server.rows("SELECT * FROM users WHERE name = 'u5'") == []


def test_a_phone_deletes_everything_when_revoked_or_erased_and_nothing_when_merely_unknown(phone, town_server, proxy):
    page = phone.join("u7")
    town_server.rows("UPDATE devices SET token_hash = NULL WHERE id = ?", phone.device)
    never = phone.items()[0]
    phone.tap(never, "Never")
    expect(page.locator("footer")).to_contain_text("1 to send")
    expect(page.locator("footer")).to_contain_text("Working offline")
    phone.join("u7")
    phone.until(lambda: phone.stored_events() == [(never, "never")])

    town_server("revoke", phone.device)
    page.reload()
    expect(page.get_by_text("This phone's access was revoked.")).to_be_visible()
    assert page.evaluate(STORED) == "[[],[]]"

    def erase():
        with town_server.store() as store:
            erase_person(store, "u8", int(time.time()))

    # The phone hears nothing of an erasure, and joins again.
    phone.join("u8")
    phone.tap(phone.items()[0], "Like")
    phone.until(phone.stored_events)
    page.goto("about:blank")
    erase()
    phone.join("u8")
    assert '"like"' not in page.evaluate(STORED)
    assert phone.stored_events() == []

    erase()
    page.reload()
    expect(page.get_by_text("Your data was erased.")).to_be_visible()
    assert page.evaluate(STORED) == "[[],[]]"
