"""What the pages show and change, on one small trained install."""

import csv
import html
import io
import json
import os
import re
import time
from datetime import UTC, datetime

import pytest

from pocketrec_server.importing.datasets import stored_dataset
from pocketrec_server.learning.models.social_trust import SocialTrust
from pocketrec_server.rights import uploads
from pocketrec_server.rights.people import erase_person
from pocketrec_server.rights.retention import expire
from pocketrec_server.store.results import count_results
from tests.support.cafes import HERE, NOON, import_and_train
from tests.support.console import Visitor, secret_on, words
from tests.support.server_cli import Operator

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    server = import_and_train(Operator(tmp_path_factory.mktemp("town") / "server"))
    server.load("trust", "user,trusted\nu0,u2\nu0,u4\nu6,u2\n")
    with server.store() as store:
        visitor = Visitor(server, store)
        visitor.log_in()
        yield visitor


def upload(visitor, kind, text):
    return visitor.post("/upload", kind=kind, file=(io.BytesIO(text.encode()), "table.csv"))


def resubmit(visitor, page, **fields):
    """Sends the review's form as a browser would, with these changes."""
    hidden = re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', page.text)
    columns = re.findall(r'(?s)<select name="column".*?value="([^"]*)" selected', page.text)
    address = re.search(r'action="(/upload/\w+)"', page.text)[1]
    return visitor.post(
        address, **{name: html.unescape(value) for name, value in hidden} | {"column": columns} | fields
    )


def test_an_upload_is_mapped_tried_and_imported_without_its_bad_lines(admin):
    lines = "Kunde;Ort;Note;Wetter\nann;a;5;Regen\nbob;b;gut;\n;c;3;\ncy;c;4;Sonne\ndi;d;toll;\n"
    page = upload(admin, "events", lines)
    assert "Say which column is the user" in words(page) and "ann a 5 Regen" in words(page)
    page = resubmit(admin, page, column=["user", "item", "rating", "context"], action="import")
    assert "2 lines rejected: rating is not a number line Kunde Ort Note Wetter 3 bob b gut 6 di d toll" in words(page)
    assert "1 line rejected: user is empty" in words(page) and "To add 2" in words(page)
    assert admin.server.rows("SELECT * FROM events") == admin.server.rows("SELECT * FROM users") == []
    assert "5 read, 2 added" in words(admin.get(resubmit(admin, page, action="import").location))
    stored = admin.server.rows("SELECT rating, context FROM events")
    assert stored == [(5, '{"wetter":"regen"}'), (4, '{"wetter":"sonne"}')]
    assert not list((admin.server.folder / "uploads").iterdir())


def test_an_upload_that_was_left_waiting_goes_with_an_erasure(admin):
    admin.server.load("events", "user,item\nzed,a")
    page = upload(admin, "events", "user,item\nzed,clinic")
    assert list((admin.server.folder / "uploads").iterdir())
    erase_person(admin.store, "zed", admin.now_s)
    assert not list((admin.server.folder / "uploads").iterdir())
    assert "Upload the file again" in words(resubmit(admin, page))


def test_the_sweep_removes_an_upload_after_an_hour_and_no_sooner(admin):
    for _ in range(2):
        upload(admin, "events", "user,item\nzed,clinic")
    old, fresh = (admin.server.folder / "uploads").iterdir()
    os.utime(old, (0, time.time() - uploads.KEPT_S - 1))
    expire(admin.store, admin.now_s)
    assert list((admin.server.folder / "uploads").iterdir()) == [fresh]


def test_an_upload_with_no_header_keeps_its_first_row(admin):
    page = resubmit(admin, upload(admin, "trust", "ann,bob\nbob,cy\n"), no_header="on")
    resubmit(admin, page, no_header="on", action="import")
    assert len(admin.server.rows("SELECT * FROM trust")) == 2


@pytest.mark.parametrize(("text", "problem"), [("", "empty"), ("item\na,b\n", "line 2 has 2 fields"), ("\0", "NUL")])
def test_an_unreadable_upload_says_why(admin, text, problem):
    assert problem.lower() in words(upload(admin, "items", text)).lower()


def test_an_item_is_edited_found_hidden_and_closed(admin):
    fields = {"name": "007", "title": "École", "at": "60.17, 24.94", "price": "2.125"}
    refused = admin.post("/catalogue/new", **fields, opening_hours="whenever")
    assert refused.status_code == 400 and "hours cannot be read" in refused.text and "École" in refused.text
    assert admin.post("/catalogue/new", **fields).location == "/catalogue/0"
    assert "already" in admin.post("/catalogue/new", name="007").text
    admin.post("/catalogue/0/mark", change="hide")
    admin.post("/catalogue/0", **fields | {"category": "School"})
    assert admin.server.rows("SELECT name, category, price, hidden FROM items") == [("007", "school", 2.125, 1)]
    assert "École" in admin.get("/catalogue", q="éco scho", state="hidden").text
    assert "No item matches" in admin.get("/catalogue", q="%").text

    assert "today or later" in admin.submit("/catalogue/0/close", first="2030-07-02", last="2030-07-01")
    admin.post("/catalogue/0/close", first="2030-07-01", last="2030-07-02")
    midnight_in_helsinki = int(datetime(2030, 6, 30, 21, tzinfo=UTC).timestamp())
    span = midnight_in_helsinki, midnight_in_helsinki + 2 * 86_400
    assert admin.server.rows("SELECT from_s, until_s FROM closures") == [span]
    assert "2030-07-01 to 2030-07-02" in admin.get("/catalogue/0").text
    admin.post("/catalogue/0/reopen", from_s=span[0], until_s=span[1])
    assert admin.server.rows("SELECT * FROM closures") == []


def test_a_position_beside_the_prime_meridian_is_saved_as_the_form_shows_it(admin):
    admin.post("/catalogue/new", name="observatory", at="51.4779, -0.00002")
    shown = re.search(r'value="(51\.4779[^"]*)"', admin.get("/catalogue/0").text)[1]
    admin.post("/catalogue/0", title="Observatory", at=shown)
    assert admin.server.rows("SELECT title, lon FROM items") == [("Observatory", -0.00002)]


def test_the_cube_counts_and_slices_by_local_time(admin):
    rows = ["ann,a,2026-03-02T23:30:00-05:00,rain,60.1,24.9"] * 3 + ["bob,a,2026-03-03T08:00:00+02:00,sun,,"] * 2
    admin.server.load("events", "user,item,time,weather,lat,lon\n" + "\n".join(rows))
    page = admin.settled("/context", rows="weather", columns="action")
    for cell in ("rain, choose: 3 events", "sun, choose: 2 events", "monday, 23: 3 events", "tuesday, 08: 2 events"):
        assert cell in page.text
    sliced = admin.get("/context", **{"in.weather": "rain"})
    assert "3 events in this slice" in words(sliced) and "tuesday, 08: 0 events" in sliced.text
    (((south, west, north, east), _, _, link),) = json.loads(re.search("data-view='(.*?)'", sliced.text)[1])["cells"]
    assert south <= 60.1 <= north and west <= 24.9 <= east
    assert "3 events in this slice" in words(admin.get(link))
    assert "0 events in this slice" in words(admin.get("/context", **{"in.weather": "hail"}))


def test_app_usage_passes_over_reports_of_another_shape(admin):
    admin.server.rows("INSERT INTO devices (id, enrolled_s) VALUES ('d', 0)")
    reports = [{"classes": {"real-time": {"active": 1, "kbps": kbps, "delay_ms": 12}}} for kbps in (100, 300, 800)]
    for report in [*reports, {"classes": {"real-time": [1]}}, {"classes": "odd"}, 7]:
        insert = "INSERT INTO samples (device_id, time_s, sensor, value) VALUES ('d', 0, 'apps', ?)"
        admin.server.rows(insert, json.dumps(report) + " ")
    page = words(admin.settled("/context/apps"))
    assert "real-time 300.0" in page and "real-time 12.0" in page
    assert admin.get("/devices/d").status_code == 200


def test_devices_are_found_by_words_in_any_order_and_case(admin):
    admin.server.rows("INSERT INTO devices (id, name, enrolled_s) VALUES ('a', 'Entrée École', 0), ('b', 'Lobby', 0)")
    found = words(admin.get("/devices", q="école entr"))
    assert "Entrée École" in found and "Lobby" not in found


def test_trust_that_was_accepted_shows_as_shared(admin):
    admin.server.load("trust", "user,trusted\nann,bob")
    admin.server.rows("UPDATE trust SET imported = false")
    assert all("not shared" in admin.get(f"/people/{number}").text for number in (1, 2))
    admin.server.rows("UPDATE trust SET accepted = true")
    assert not any("not shared" in admin.get(f"/people/{number}").text for number in (1, 2))


def test_each_kind_of_invitation(admin):
    assert "whose device" in admin.post("/invite", kind="agent").text
    assert "public address" in words(admin.post("/invite", kind="phone", user="ann"))
    phone = admin.post("/invite", kind="phone", user="ann", public_url="rec.example")
    assert re.fullmatch(r"\w{5}-\w{5}", secret_on(phone)) and "data:image/svg+xml" in phone.text
    assert secret_on(admin.post("/invite", kind="owntracks", user="ann")).startswith("owntracks:///config")
    assert secret_on(admin.post("/invite", kind="kiosk", user="ann")).startswith("pocketrec-agent join ")
    assert admin.server.rows("SELECT user_id FROM invites ORDER BY 1 NULLS FIRST") == [(None,), (1,)]


def test_the_preview_is_the_list_that_the_release_gives(town):
    at = f"{HERE[0]},{HERE[1]}"
    expected = town.server.ask(f"user,time,lat,lon\nu3,{NOON},{at}")
    page = town.get("/preview", person="u3", time=NOON, at=at, why_not="cafe number 4", category="")
    assert re.findall(r'<a class="grow" href="/catalogue/\d+">(.*?)<', page.text) == [row["title"] for row in expected]
    assert expected[0]["reasons"].split("; ")[0] in words(page) and 'class="edge"' in page.text
    limited = words(town.get("/preview", person="u3", category="museum", why_not="i4"))
    assert re.search(r"Explain .*categor", limited)
    for mistake in ({"person": "nobody"}, {"at": "north"}, {"radius": "2"}, {"context": "rain"}, {"time": "soon"}):
        assert 'role="alert"' in town.get("/preview", **mistake).text


def test_a_person_has_the_figures_of_social_trust(town):
    model = SocialTrust()
    model.fit(stored_dataset(town.store))
    assert model.node_influence[2] > 0
    page = words(town.settled("/people/3"))
    assert f"Node trust {model.node_trust[2]:.3f}" in page and f"Node influence {model.node_influence[2]:.3f}" in page
    assert f"u0 1 {model.edge_trust[0, 2]:.3f} {model.edge_influence[0, 2]:.3f}" in page
    assert "Most influential" in town.get("/people").text


def test_patterns_are_mined(town):
    assert re.search(r"Most valuable Items Count × price \w+ number \d+", words(town.settled("/models/patterns")))  # noqa: RUF001


def test_a_person_is_exported_and_erased_and_the_log_forgets_them(admin):
    admin.server.load("events", "user,item\nzelda,a\nbob,a\n")
    assert "zelda" in admin.post("/people/1/export").text
    assert "nothing was erased" in admin.submit("/people/1/erase", name="bob")
    assert "Erased person 1" in admin.submit("/people/1/erase", name="zelda")
    assert admin.get("/people/1").status_code == 404
    assert "zelda" not in admin.get("/settings/log").text + admin.get("/people").text


def test_markup_stays_text_on_every_page_and_formulas_in_the_csv(town):
    formula = "=cmd|' /C calc'!A0"
    town.post("/catalogue/new", name=formula, title=MARKUP, category=MARKUP, at="60.17, 24.94")
    status = json.dumps({"faults": {MARKUP: MARKUP}, "release_error": [MARKUP], "link": MARKUP, "version": MARKUP})
    town.server.rows("INSERT INTO devices (id, enrolled_s, status, cloned_s) VALUES ('d', 0, ?, 1)", status)
    town.server.rows("INSERT INTO quarantine VALUES (1, 'd', 0, ?, ?)", MARKUP, MARKUP)
    town.post("/devices/d", name=MARKUP, group=MARKUP, at="60.17 24.94", timezone="europe/helsinki")
    with town.store.write() as connection:
        count_results(connection, "d", 1, {24: 8}, {24: 2})
    pages = ["/", "/devices", "/devices/map", "/devices/d", "/quarantine", "/catalogue", "/catalogue/24", "/models"]
    for path in [*pages, "/preview?device=d", "/results", "/results?by=device", "/settings/log"]:
        page = town.get(path).text
        assert "onerror" in page and MARKUP not in page, path
    assert "Cloned card" in town.get("/devices/d").text and "8 2 25%" in words(town.get("/results"))
    assert list(csv.reader(io.StringIO(town.get("/results.csv").text)))[1] == [f"'{formula}", "d", "1", "8", "2"]
