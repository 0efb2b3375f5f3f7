"""A phone's browser, the reverse proxy of deploy/, and a synthetic town to recommend in."""

import random
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from tests.support.browser import PATIENCE_MS
from tests.support.fleet import free_ports, wait_until

HERE = (60.17, 24.94)
ZONE = "Europe/Helsinki"
PHONE = {"viewport": {"width": 375, "height": 667}, "is_mobile": True, "has_touch": True, "timezone_id": ZONE}
CATEGORIES = ("Café", "Bar", "Museum", "Park")
WORDS = ("quiet", "lively", "Sauna", "jazz", "寿司", "crème brûlée")
WEATHERS = ("rain", "sun")
_EXAMPLE = Path(__file__).parents[2] / "deploy" / "nginx-phone.conf"


def near(draw):
    return round(HERE[0] + draw.uniform(-0.03, 0.03), 5), round(HERE[1] + draw.uniform(-0.06, 0.06), 5)


def import_town(server, items=400, people=30):
    """People `u0`... have a morning cafe, an evening bar and a museum for the rain, among places `p0`..."""
    draw, start_s = random.Random(0), int(time.time()) // 86_400 * 86_400 - 22 * 86_400
    rows = ["item,title,category,tags,lat,lon,price,opening_hours"]
    for i in range(items):
        at = ",".join(map(str, near(draw))) if i % 31 != 30 else ","
        hours = draw.choice(["", "", "24/7", "Mo-Fr 07:00-18:00", "16:00-02:00"])
        category, word = CATEGORIES[i % 4], draw.choice(WORDS)
        rows.append(f"p{i},{word} {category} {i},{category},{word},{at},{draw.choice(['', 0, 4.5, 12.9])},{hours}")
    server.load("items", "\n".join(rows))
    rows = ["user,item,time,lat,lon,weather"]
    for u in range(people):
        lat, lon = near(draw)
        for day in range(21):
            weather = draw.choice(WEATHERS)
            outing = 4 * draw.randrange(items // 40) + (2 if weather == "rain" else 3)
            for item, hour in draw.sample([(u % 8 * 4, 6), (outing, 12), (u % 6 * 4 + 1, 18)], 2):
                rows.append(f"u{u},p{item},{start_s + day * 86_400 + hour * 3600},{lat},{lon},{weather}")
    server.load("events", "\n".join(rows))
    server.load("trust", "user,trusted\n" + "\n".join(f"u{u},u{(u + 3) % people}" for u in range(people)))
    server("train", "--repeats")


def invitation(server, user, url):
    return server("invite", "--phone", "--user", user, "--url", url).stdout.strip()


def wait_for_list(page):
    page.locator("#results[aria-busy=false] article.card").first.wait_for(timeout=PATIENCE_MS)


def join(page, link):
    page.goto(link)
    page.get_by_role("button", name="Join", exact=True).click()
    wait_for_list(page)


def open_backend(page):
    """Leaves the touch page for one of the app's plain files, and puts the joined phone's `backend` in it."""
    page.goto(page.url.partition("#")[0] + "vendor/LICENSE.txt")
    page.evaluate(
        """async () => {
            history.replaceState(null, "", "../");
            const { openBackend } = await import("/phone/backend.js");
            const { read } = await import("/phone/device/storage.js");
            window.backend = openBackend(await read("identity"), () => {});
        }"""
    )


class Proxy:
    """nginx on loopback with the example as it stands, but for its ports and certificate."""

    def __init__(self, nginx, openssl, folder, server_port):
        (self.port,), self.certificate = free_ports(1), folder / "fullchain.pem"
        self.url, self._process = f"https://127.0.0.1:{self.port}", None
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout privkey.pem"
        request += " -out fullchain.pem -addext subjectAltName=IP:127.0.0.1"
        subprocess.run([openssl, *request.split()], cwd=folder, check=True, capture_output=True)
        site = _EXAMPLE.read_text().replace("listen 443", f"listen 127.0.0.1:{self.port}")
        site = site.replace(":8470", f":{server_port}").replace("/etc/letsencrypt/live/rec.example.org", str(folder))
        spools = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        frame = (
            f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off; {spools}\n{site} }}"
        )
        (folder / "nginx.conf").write_text(frame)
        self._command = [nginx, "-p", folder, "-c", "nginx.conf", "-e", "error.log"]

    def start(self):
        self._process = subprocess.Popen(self._command)
        wait_until(self._listens)

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def _listens(self):
        assert self._process.poll() is None, "nginx refused the example"
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True
        return False
