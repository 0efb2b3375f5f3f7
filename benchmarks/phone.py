"""What the phone app costs in Chromium, through the calls that the page makes.

Run from the checkout: python -m benchmarks.phone [--items N | --from FOLDER --user ID]

The default catalogue is synthetic. A FOLDER has import files. The last column is the processor time of the page's
thread, which other load on the machine hardly changes.
"""

import argparse
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from pocketrec_server.importing.rows import files_in
from pocketrec_shared.cli.tables import echo_table
from tests.support.phone import PHONE, import_town, invitation, join, open_backend, wait_for_list
from tests.support.server_cli import Operator

ACTIONS = {
    "a list of 10": "backend.list({ view: 'recommend', at })",
    "trade-offs": "backend.list({ view: 'tradeoffs', at })",
    "a search": "backend.list({ view: 'search', text: 'cafe bar', at })",
    "feedback and the next list": "backend.feedback({ item, action: 'like' }).then(() => backend.list({ at }))",
}
TIMING = """async (places) => {
    const times = [];
    for (const [item, ...at] of places) {
        const began = performance.now();
        await %s;
        times.push(performance.now() - began);
    }
    return times;
}"""


def seconds(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def timed(page, script, places):
    browser = page.context.new_cdp_session(page)
    browser.send("Performance.enable")

    def used_s():
        return next(
            one["value"] for one in browser.send("Performance.getMetrics")["metrics"] if one["name"] == "ThreadTime"
        )

    page.evaluate(TIMING % script, places[:1])  # It loads the graphs.
    began_s, times = used_s(), page.evaluate(TIMING % script, places[1:])
    figures = statistics.median(times), statistics.quantiles(times, n=20)[-1], (used_s() - began_s) * 1000 / len(times)
    return [f"{ms:.1f}" for ms in figures]


def measure(server, user):
    places = server.rows("SELECT name, lat, lon FROM items WHERE lat IS NOT NULL ORDER BY id LIMIT 101")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(**PHONE)
        link = invitation(server, user, f"http://127.0.0.1:{server.port}")
        print(f"From the invitation to the first list: {seconds(lambda: join(page, link)):.1f} s")
        page.evaluate("navigator.serviceWorker.ready.then(() => {})")
        print(f"From opening the app to its list: {seconds(lambda: (page.reload(), wait_for_list(page))):.1f} s")
        open_backend(page)
        page.context.set_offline(True)
        print(f"{page.evaluate('backend.status()')['release']['items']:,} items")
        rows = [(name, *timed(page, script, places)) for name, script in ACTIONS.items()]
    echo_table(("ms", "median", "95th percentile", "processor"), rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--items", type=int, default=24_000)
    parser.add_argument("--from", dest="folder", type=Path)
    parser.add_argument("--user", default="u1")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        server = Operator(Path(folder) / "server")
        if arguments.folder:
            for kind, path in files_in(arguments.folder).items():
                server("import", kind, path)
            server("train")
        else:
            import_town(server, arguments.items, people=200)
        try:
            measure(server.start(), arguments.user)
        finally:
            server.kill()
