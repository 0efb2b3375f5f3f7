"""What the phone app costs in Chromium, through the calls that the page makes.

Run from the checkout: python -m benchmarks.phone [--items N | --from FOLDER --user ID] [--slowdown FACTOR]

The default catalogue is synthetic. A FOLDER has import files. The slowdown is Chromium's own throttling of the
processor, which is no real phone.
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
    return times.slice(1);
}"""


def seconds(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def measure(server, user, slowdown):
    places = server.rows("SELECT name, lat, lon FROM items WHERE lat IS NOT NULL ORDER BY id LIMIT 101")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(**PHONE)
        throttle = page.context.new_cdp_session(page)
        throttle.send("Emulation.setCPUThrottlingRate", {"rate": slowdown})
        link = invitation(server, user, f"http://127.0.0.1:{server.port}")
        print(f"From the invitation to the first list: {seconds(lambda: join(page, link)):.1f} s")
        page.evaluate("navigator.serviceWorker.ready.then(() => {})")
        print(f"From opening the app to its list: {seconds(lambda: (page.reload(), wait_for_list(page))):.1f} s")
        open_backend(page)
        page.context.set_offline(True)
        print(f"{page.evaluate('backend.status()')['release']['items']:,} items")
        times = {name: page.evaluate(TIMING % script, places) for name, script in ACTIONS.items()}
    rows = [
        (name, f"{statistics.median(ms):.1f}", f"{statistics.quantiles(ms, n=20)[-1]:.1f}")
        for name, ms in times.items()
    ]
    echo_table(("", "median, ms", "95th percentile"), rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--items", type=int, default=24_000)
    parser.add_argument("--from", dest="folder", type=Path)
    parser.add_argument("--user", default="u1")
    parser.add_argument("--slowdown", type=float, default=1)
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
            measure(server.start(), arguments.user, arguments.slowdown)
        finally:
            server.kill()
