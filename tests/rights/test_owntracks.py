"""The messages here are synthetic, in the form that the apps' documentation gives."""

import base64
import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from urllib.parse import parse_qs, urlsplit

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pocketrec_server.store import database
from pocketrec_server.web.phone.app import create_phone_app
from pocketrec_shared.position import distance_m
from tests.support.server_cli import Operator

#: A Monday, at 08:00 in Helsinki.
START_S = int(datetime(2026, 3, 2, 6, tzinfo=UTC).timestamp())
HOME, CAFE = (60.20123, 24.90456), (60.17012, 24.94034)
HOUR_S = 3600


class Phone:
    def __init__(self, server, store, *flags):
        link = urlsplit(server("owntracks", "--user", "ann", "--url", "rec.example.org", *flags).stdout.strip())
        assert (link.scheme, link.path) == ("owntracks", "/config")
        self.configuration = json.loads(base64.b64decode(parse_qs(link.query)["inline"][0]))
        self.login = self.configuration["username"], self.configuration["password"]
        self.server, self.client = server, create_phone_app(store).test_client()

    def post(self, message):
        answer = self.client.post(
            "/owntracks", data=message if type(message) is bytes else json.dumps(message), auth=self.login
        )
        assert (answer.status_code, answer.json) == (200, [])

    def at(self, position, after_s, **fields):
        lat, lon = position
        self.post(
            {"_type": "location", "tid": "an", "lat": lat, "lon": lon, "tst": START_S + after_s, "acc": 10} | fields
        )

    def travel(self, start, end, after_s, **fields):
        """Ten fixes, two minutes apart, of which the last is at the end."""
        for step in range(1, 11):
            self.at([a + (b - a) * step / 10 for a, b in zip(start, end, strict=True)], after_s + 120 * step, **fields)

    def samples(self, sensor="location"):
        query = "SELECT value FROM samples WHERE sensor = ? AND device_id = ? ORDER BY id"
        return [json.loads(value) for (value,) in self.server.rows(query, sensor, self.login[0])]

    def positions(self):
        return [(sample["lat"], sample["lon"]) for sample in self.samples() if "lat" in sample]


@pytest.fixture
def server(tmp_path):
    operator = Operator(tmp_path / "server")
    operator.load("items", f"item,lat,lon\ncafe,{CAFE[0]},{CAFE[1]}\nfar,60.3,24.9")
    return operator


@pytest.fixture
def store(server):
    with server.store() as opened:
        yield opened


@pytest.fixture
def phone(server, store):
    return Phone(server, store)


def test_the_link_sets_http_mode_and_the_public_address(phone):
    wanted = {"_type": "configuration", "mode": 3, "auth": True, "url": "https://rec.example.org/phone/owntracks"}
    assert wanted.items() <= phone.configuration.items()


def test_days_of_silent_nights_teach_it_home_which_is_stored_nowhere(phone, server):
    for day_s in range(0, 3 * 24 * HOUR_S, 24 * HOUR_S):
        phone.travel(HOME, CAFE, day_s, vel=18)
        phone.travel(CAFE, HOME, day_s + 11 * HOUR_S, vel=18)
        phone.at(HOME, day_s + 12 * HOUR_S, SSID="Annes Wifi", BSSID="a0:b1:c2:d3:e4:f5", batt=57, bs=2, conn="w")
    assert phone.samples()[-1] == {"place": "home"}
    assert len(phone.positions()) > 20
    assert all(distance_m(at, HOME) > 250 and at == (round(at[0], 3), round(at[1], 3)) for at in phone.positions())
    assert {sample.get("activity") for sample in phone.samples() if "lat" in sample} == {"cycling"}
    assert phone.samples("device") == [{"class": "phone", "battery": {"percent": 60, "plugged": True}}]
    assert phone.samples("network") == [{"type": "wifi"}]
    assert server.rows("SELECT DISTINCT utc_offset_s FROM samples") == [(2 * HOUR_S,)]
    stored = b"".join(path.read_bytes() for path in server.folder.glob("pocketrec.db*"))
    assert not [text for text in ("60.201", "Annes", "a0:b1", phone.login[1]) if text.encode() in stored]


def test_a_stay_is_one_visit_however_often_its_fixes_come(phone, server, store):
    for device in (phone, Phone(server, store, "--no-visits")):
        for _ in range(2):
            device.travel(HOME, CAFE, 0, vel=18)
            for minute in range(25, 45, 5):  # Android's pings repeat one fix.
                device.at(CAFE, 1260, t="p", created_at=START_S + 60 * minute)
    visits = "SELECT name, action, events.lat, device_id FROM events JOIN items ON items.id = item_id"
    assert server.rows(visits) == [("cafe", "visit", None, phone.login[0])]
    assert len(set(phone.positions())) == len(phone.positions()) > 5


def test_a_fix_out_of_order_is_stored_once_unless_it_may_be_of_a_long_stay(phone):
    phone.travel(HOME, CAFE, 0, vel=18)
    phone.travel(CAFE, (60.15, 24.99), 5 * HOUR_S, vel=18)
    before = phone.positions()
    for _ in range(2):
        phone.at((60.18512, 24.93), 630)
        phone.at((60.19, 24.96), 3 * HOUR_S)
    assert phone.positions() == [*before, (60.185, 24.93)]


def test_regions_name_home_and_private_zones(phone, server):
    phone.post({"_type": "waypoint", "desc": "Home", "lat": HOME[0], "lon": HOME[1], "rad": 50, "tst": 1})
    phone.post({"_type": "waypoint", "desc": "Private: café", "lat": CAFE[0], "lon": CAFE[1], "rad": 900, "tst": 2})
    phone.at(HOME, 0)
    phone.travel(HOME, CAFE, 0, vel=18)
    for minute in range(25, 45, 5):
        phone.at(CAFE, 60 * minute)
    assert (phone.samples()[0], phone.samples()[-1]) == ({"place": "home"}, {})
    assert min(distance_m(at, CAFE) for at in phone.positions()) > 800
    stored = phone.samples()
    phone.travel(CAFE, (60.1, 24.9), 2700, vel=18, inregions=["private island"])
    assert phone.samples() == stored and not server.rows("SELECT 1 FROM events")


def test_what_is_of_no_use_gets_200_and_spoils_nothing(phone):
    for body in (b"", b"{", b"[]", b"null", b"\xff", b"[" * 100_000, b" " * 2**21, {"_type": "lwt"}):
        phone.post(body)
    phone.at((0, 0), 0)
    phone.at((91, 24), 0)
    phone.at(CAFE, 10**10)
    assert phone.samples() == []
    phone.post({"_type": "location", "lat": "60.2", "lon": "24.9", "tst": str(START_S), "vel": -1})
    phone.travel(HOME, CAFE, 0)
    assert phone.positions()


_FIELDS = "lat lon tst acc vel batt bs conn BSSID inregions t created_at desc rad event waypoints"
_VALUES = st.recursive(st.none() | st.integers() | st.floats() | st.text(max_size=4), st.lists, max_leaves=3)


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.sampled_from(["location", "transition", "waypoint", "waypoints"]),
    st.dictionaries(st.sampled_from(_FIELDS.split()), _VALUES, max_size=4),
)
def test_no_field_can_make_the_app_drop_or_repeat_a_message(phone, kind, fields):
    phone.at(CAFE, 0, _type=kind, **fields)


@pytest.mark.parametrize("fault", [database.ConflictError, database.DamagedError])
def test_every_kind_of_fault_in_the_database_makes_the_app_keep_its_point(phone, monkeypatch, fault):
    def fail(*_, **__):
        raise fault("the database failed")

    monkeypatch.setattr(database.Store, "_transaction", fail)
    assert phone.client.post("/owntracks", auth=phone.login).status_code == 503


@pytest.mark.own_engines
def test_a_passing_fault_gets_503_and_only_a_wrong_or_revoked_login_401(phone, server, monkeypatch):
    device, password = phone.login
    for login in (None, (device, "wrong"), ("\0", password), ("other", password)):
        assert phone.client.post("/owntracks", auth=login).status_code == 401
    assert phone.client.get("/v1/release", headers={"Authorization": f"Bearer {device}.{password}"}).status_code == 401

    monkeypatch.setattr(database, "BUSY_TIMEOUT_S", 0)
    with server.store() as impatient, closing(sqlite3.connect(server.folder / "pocketrec.db")) as writer:
        writer.execute("BEGIN IMMEDIATE")
        assert create_phone_app(impatient).test_client().post("/owntracks", auth=phone.login).status_code == 503

    server("revoke", device)
    assert phone.client.post("/owntracks", auth=phone.login).status_code == 401
