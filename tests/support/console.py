"""The console through Flask's test client."""

import html
import re
import threading

from pocketrec_server.accounts import ADMIN, new_password
from pocketrec_server.settings import Settings
from pocketrec_server.web.console import create_app
from tests.support.fleet import wait_until


def words(page):
    """The text of a page, as one line."""
    return html.unescape(" ".join(re.sub(r"<[^>]*>", " ", page.text).split()))


def secret_on(page):
    return html.unescape(re.search(r"<pre data-copy>(.*?)</pre>", page.text)[1])


class Visitor:
    def __init__(self, server, store, now_s=1_800_000_000, **settings):
        self.server, self.store, self.now_s = server, store, now_s
        with store.write() as connection:
            self.password = new_password(connection, ADMIN)
        self.app = create_app(Settings(server.folder, **settings), store, lambda: self.now_s)
        self.app.testing = True
        self.client = self.app.test_client()

    def get(self, path, **arguments):
        return self.client.get(path, query_string=arguments or None)

    def settled(self, path, **arguments):
        """The page, once its summary has been made."""
        self.get(path, **arguments)
        wait_until(lambda: not any(thread.name == "summary" for thread in threading.enumerate()), 3600)
        return self.get(path, **arguments)

    def post(self, path, /, **form):
        token = re.search(r'name="csrf" value="(.+?)"', self.client.get("/login", follow_redirects=True).text)[1]
        return self.client.post(path, data={"csrf": token, **form})

    def submit(self, path, /, **form):
        """The text of the page that a form leads to."""
        answer = self.post(path, **form)
        return words(self.get(answer.location) if answer.location else answer)

    def log_in(self, password=None, name=ADMIN):
        return self.post("/login", username=name, password=password or self.password).status_code
