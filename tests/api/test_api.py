"""The API on a real database and release. Every answer is checked against the OpenAPI description."""

import re
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import openapi_spec_validator
import pytest
from prometheus_client.parser import text_string_to_metric_families

from pocketrec_server import rankers
from pocketrec_server.rights.people import erase_person
from pocketrec_server.store import schema
from pocketrec_server.store.releases import current_release
from pocketrec_server.web.api.app import MAX_BODY_BYTES, MAX_REQUESTS_PER_S, create_api
from tests.support.cafes import HERE, import_and_train
from tests.support.fleet import wait_until
from tests.support.server_cli import Operator

WHEN = "2026-03-04T12:00:00+02:00"


class Client:
    def __init__(self, server, store):
        self.server, self.store, self.app = server, store, create_api(store)
        self.admin = server("tokens", "create", "shop", "--admin").stdout.strip()
        self.reader = server("tokens", "create", "wall").stdout.strip()
        self.description = self.send("GET", "/v1/openapi.json", self.reader).json

    def send(self, method, path, token, headers=(), **options):
        headers = dict(headers) | ({"Authorization": f"Bearer {token}"} if token else {})
        return self.app.test_client().open(path, method=method, headers=headers, **options)

    def __call__(self, request, status=200, key=None, **body):
        method, path = request.split()
        answer = self.send(method, f"/v1{path}", self.admin, {"Idempotency-Key": key} if key else {}, json=body)
        assert answer.status_code == status, answer.text
        rule, _ = self.app.url_map.bind("").match(f"/v1{path.partition('?')[0]}", method, return_rule=True)
        responses = self.description["paths"][described(rule)][method.lower()]["responses"]
        shape = responses["default" if status >= 400 else str(status)]["content"]["application/json"]["schema"]
        jsonschema.validate(answer.json, shape | {"components": self.description["components"]})
        return answer.json

    def routes(self):
        rules = self.app.url_map.iter_rules()
        return {(method, described(rule)) for rule in rules for method in rule.methods - {"HEAD", "OPTIONS"}}

    def events(self):
        return self.server.rows("SELECT count(*) FROM events")[0][0]


def described(rule):
    return re.sub(r"<(?:[^:>]+:)?(\w+)>", r"{\1}", rule.rule)


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    server = import_and_train(Operator(tmp_path_factory.mktemp("api") / "server"))
    server("train", "--repeats", "--seed", 1)
    with server.store() as store:
        with store.write() as connection:
            connection.execute(schema.devices.insert().values(id="d1", certificate="", enrolled_s=0))
        yield Client(server, store)


def test_the_description_is_valid_and_has_exactly_the_routes(api):
    openapi_spec_validator.validate(api.description)
    assert api.routes() == {
        (method.upper(), path) for path, each in api.description["paths"].items() for method in each
    }


def test_a_new_catalogue_is_loaded_before_anybody_asks_and_the_old_one_is_let_go(api):
    def current():
        with api.store.read() as connection:
            release = current_release(connection)
        return [(release.model, release.catalogue)]

    with rankers.kept_loaded(api.store):
        wait_until(lambda: list(rankers._loaded) == current())
        before = current()
        api.server.load("items", "item,description\ni23,Loaded ahead")
        wait_until(lambda: list(rankers._loaded) == current() != before)


def test_every_route_needs_a_token_and_every_change_an_admins(api):
    removed = api.server("tokens", "create", "old", "--admin").stdout.strip()
    api.server("tokens", "remove", "old")
    for method, route in api.routes():
        path = re.sub(r"\{\w+\}", "1", route)
        assert [api.send(method, path, token).status_code for token in (None, "pkr_wrong", removed)] == [401] * 3
        reads = method == "GET" or route == "/v1/recommendations"
        assert (api.send(method, path, api.reader).status_code == 403) != reads, route
    assert api.admin not in str(api.server.rows("SELECT * FROM api_tokens"))


def test_a_retried_post_counts_once(api):
    before, events = api.events(), [{"user": "new", "item": "i1", "context": {"Weather": "Rain"}}]
    assert "Idempotency-Key" in api("POST /events", 400, events=events)["error"]
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: api("POST /events", key="k1", events=events), range(4)))
    assert [answer["added"] for answer in answers] == [1] * 4
    api("POST /events", 422, key="k1", events=events * 2)
    timed = [{"user": None, "item": 7, "time": WHEN}]
    assert [api("POST /events", events=timed)["added"] for _ in range(2)] == [1, 0]
    assert api.events() == before + 2
    [stored] = api("GET /events?user=new")["events"]
    assert (stored["item"], stored["context"]) == ("i1", {"weather": "rain"})
    assert [(each["user"], each["item"]) for each in api(f"GET /events?after={stored['id']}")["events"]] == [
        (None, "7")
    ]


def test_bad_requests_name_their_cause_and_change_nothing(api):
    before, good = api.events(), {"user": "u0", "item": "i0", "time": WHEN}
    for spoilt, cause in (
        ({"ratting": 3}, "events.1.ratting"),
        ({"lat": 95, "lon": 0}, "row 2"),
        ({"time": "soon"}, "row 2"),
        ({"item": "a\0b"}, "events.1.item"),
    ):
        assert cause in api("POST /events", 400, events=[good, good | spoilt])["error"]
    assert "at most 10000" in api("POST /events", 400, events=[good] * 10_001)["error"]
    for body, status in ((b"[" * 100_000, 400), (b"\xff", 400), (b" " * (MAX_BODY_BYTES + 1), 413)):
        assert api.send("POST", "/v1/events", api.admin, data=body).status_code == status
    assert "command line" in api("POST /jobs/evaluate", 400, models=["mine.py:Model"])["error"]
    assert api.events() == before


def test_the_rate_is_limited(api):
    client = create_api(api.store, lambda: 0).test_client()
    headers = {"Authorization": f"Bearer {api.reader}"}
    statuses = [client.get("/v1/policy", headers=headers).status_code for _ in range(MAX_REQUESTS_PER_S + 1)]
    assert statuses[-2:] == [200, 429]


def test_a_list_is_the_commands_and_follows_new_events(api):
    expected = [row["item"] for row in api.server.ask(f"user,time,lat,lon\nu3,{WHEN},{HERE[0]},{HERE[1]}\n")]

    def listed():
        return [line["item"] for line in api("POST /recommendations", user="u3", at=HERE, time=WHEN)["results"]]

    assert listed() == expected
    api("POST /events", events=[{"user": "u3", "item": expected[0], "action": "never", "time": WHEN}])
    assert expected[0] not in listed()
    assert api("POST /recommendations", search="museum 5", k=1)["results"][0]["item"] == "i5"


def test_items_keep_the_fields_that_a_request_leaves_out(api):
    changes = [{"item": "i0", "price": 9.5}, {"item": "i1", "title": None}, {"item": "a/b", "tags": ["x", "y"]}]
    assert api("POST /items", items=changes) == {"added": 1, "updated": 2, "already_there": 0, "left_out": 0}
    api("POST /closures", item="i0", from_s=5, until_s=9)
    first, second = api("GET /items?limit=2")["items"]
    assert (first["title"], first["price"], first["closures"]) == ("cafe number 0", 9.5, [[5, 9]])
    assert (second["title"], second["price"]) == (None, 1)
    assert api("GET /items?item=a/b")["items"][0]["tags"] == ["x", "y"]
    api("DELETE /closures?item=i0&from_s=5&until_s=9")
    assert api("GET /items?item=i0")["items"][0]["closures"] == []


def test_changes_to_one_item_in_one_request_apply_in_their_order(api):
    api("POST /items", items=[{"item": "stall", "title": "Stall", "price": 1}, {"item": "stall", "price": 2}])
    [stall] = api("GET /items?item=stall")["items"]
    assert (stall["title"], stall["price"]) == ("Stall", 2)


def test_emptying_half_of_a_position_empties_all_of_it(api):
    api("POST /items", items=[{"item": "van", "lat": 60.2, "lon": 24.9}])
    api("POST /items", items=[{"item": "van", "lon": None}])
    [van] = api("GET /items?item=van")["items"]
    assert (van["lat"], van["lon"]) == (None, None)


def test_a_fleet_is_run_from_the_api(api):
    assert api("PATCH /devices/d1", group="lobby", at=HERE)["lat"] == HERE[0]
    assert api("GET /devices?group=lobby")["total"] == 1
    assert [api("POST /releases/2/rollback")["id"] for _ in range(2)] == [1, 1]
    assert api("POST /releases/2/stage", groups=["lobby"])["tally"]["offline"] == 1
    answer = api("POST /recommendations", device="d1")
    assert (answer["release"], answer["results"][0]["distance_km"] is None) == (2, False)
    assert api("POST /releases/2/halt")["state"] == "halted"
    families = text_string_to_metric_families(api.send("GET", "/metrics", api.reader).text)
    figures = {(sample.name, *sample.labels.values()): sample.value for each in families for sample in each.samples}
    assert figures["pocketrec_rollout_halted",] == figures["pocketrec_devices", "offline"] == 1
    assert figures["pocketrec_events", "imported"] == api.events()
    api("POST /releases/2/promote")
    assert [release["state"] for release in api("GET /releases")["releases"]] == ["current", "retired"]
    assert api("PATCH /policy", at_hour=3) == api("GET /policy")
    assert api("GET /results?by=release") == {"results": []}

    job = api("POST /jobs/train", 202, seed=5)
    assert (job["settings"]["repeats"], job["settings"]["seed"]) == (True, 5)
    assert api(f"POST /jobs/{job['id']}/cancel")["state"] == api("GET /jobs")["jobs"][0]["state"] == "cancelled"
    api("DELETE /devices/d1")
    assert api("GET /devices/d1")["revoked_s"]
    assert ("token shop", "DELETE /api/v1/devices/d1") in api.server.rows("SELECT account, what FROM actions")


def test_trust_can_be_ended_and_an_erased_person_does_not_return(api):
    api("POST /trust", trust=[{"user": "u0", "trusted": "u1"}, {"user": "u0", "trusted": "u2", "weight": 0.5}])
    api("DELETE /trust?user=u0&trusted=u1")
    assert api("GET /trust?user=u0")["trust"] == [{"user": "u0", "trusted": "u2", "weight": 0.5}]
    erase_person(api.store, "u9", 1)
    assert api("POST /events", events=[{"user": "u9", "item": "i0", "time": 5}])["left_out"] == 1
