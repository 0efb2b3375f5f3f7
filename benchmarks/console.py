"""How long the console's pages and the API's routes take on a large server, through Flask's test client."""

import itertools
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from benchmarks.figures import Figure, medians_s
from benchmarks.servers import large_server
from pocketrec_server.rankers import kept_loaded
from pocketrec_server.web.api.app import create_api
from tests.support.cafes import HERE
from tests.support.console import Visitor
from tests.support.server_cli import Operator

EVENTS, ROUNDS, GOAL_MS = 5_000_000, 7, 300
PAGES = """
    / /devices /devices?q=4999 /devices?page=90 /devices/map /devices/d7 /quarantine /invite
    /catalogue /catalogue?q=nothing+matches /catalogue?state=withheld /catalogue/7 /catalogue/new /upload
    /people /people?q=u99 /people/7 /context /context?in.weather=rain&rows=device&columns=location /context/apps
    /models /models/evaluations /models/patterns /releases /preview /preview?device=d7&at=60.2,24.9&why_not=i9
    /results /results?by=device /results?by=release /results?by=device&item=i7 /settings /settings/log
"""


def median_ms(repeats, action):
    return 1000 * medians_s(repeats, action)[0]


def pages(server, store):
    visitor, first_ms, later_ms, summary_ms = Visitor(server, store, int(time.time())), {}, {}, {}
    visitor.log_in()
    for path in PAGES.split():
        first_ms[path] = median_ms(1, partial(visitor.get, path))
        # A page that waits for a summary has answered already. It is timed again with the summary in place.
        summary_ms[path] = median_ms(1, partial(visitor.settled, path))
        page = visitor.get(path)
        assert page.status_code == 200 and "notice bad" not in page.text, path
        later_ms[path] = median_ms(ROUNDS, partial(visitor.get, path))
    for note, times_ms in (("first answer", first_ms), ("later answers", later_ms)):
        for path in sorted(times_ms, key=times_ms.get, reverse=True)[:3]:
            yield Figure(f"{path}, {note}", times_ms[path], "ms", under=GOAL_MS)
    slowest = max(summary_ms, key=summary_ms.get)
    yield Figure(f"the summary behind {slowest}", summary_ms[slowest] / 1000, "s")
    server.load("items", "item,price\ni7,1.25")
    time.sleep(2)
    preview_ms = median_ms(1, partial(visitor.get, "/preview"))
    yield Figure("/preview, two seconds after a new catalogue", preview_ms, "ms", under=GOAL_MS)


def routes(server, store):
    headers = {"Authorization": f"Bearer {server('tokens', 'create', f'b{time.time_ns()}', '--admin').stdout.strip()}"}
    client, times_s = create_api(store).test_client(), itertools.count(int(time.time()))

    def ask(path, body):
        answer = client.post(path, headers=headers, json=body()) if body else client.get(path, headers=headers)
        assert answer.status_code == 200, answer.text

    def events(count):
        return lambda: {"events": [{"user": f"u{n}", "item": "i1", "time": next(times_s)} for n in range(count)]}

    read = "devices?search=49", "events?user=u1", "items", "releases", "results", "results?by=device"
    for path, body, note in (
        *((f"/v1/{path}", None, "") for path in read),
        ("/metrics", None, ""),
        ("/v1/recommendations", lambda: {"user": "u1", "at": HERE}, ""),
        ("/v1/events", events(1), ", one"),
        ("/v1/events", events(1000), ", a thousand"),
        ("/v1/items", lambda: {"items": [{"item": "i7", "price": next(times_s) % 100}]}, ", one"),
        ("/v1/trust", lambda: {"trust": [{"user": "u1", "trusted": f"u{next(times_s) % 1000}"}]}, ", one"),
    ):
        work = f"{'POST' if body else 'GET'} /api{path}{note}"
        yield Figure(work, median_ms(ROUNDS, partial(ask, path, body)), "ms")


def measured(folder):
    server = Operator(folder)
    with server.store() as store, kept_loaded(store):  # As in `serve`.
        return [*pages(server, store), *routes(server, store)]


def figures(_folders):
    with tempfile.TemporaryDirectory() as scratch:
        server = large_server(Path(scratch) / "server", EVENTS)
        with ProcessPoolExecutor(1, get_context("spawn")) as just_started:
            yield from just_started.submit(measured, server.folder).result()
