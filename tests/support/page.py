"""An agent at a fixed position, and a client of its JSON API."""

import json
from contextlib import closing
from http.client import HTTPConnection

from tests.support.cafes import HERE
from tests.support.fleet import AGENT_SETTINGS, Agent


class PageAgent(Agent):
    def __init__(self, folder):
        super().__init__(folder)
        fixed = AGENT_SETTINGS.replace('"none"', '"fixed:{},{}"'.format(*HERE))
        (folder / "agent.toml").write_text(fixed)

    def start(self):
        super().start()
        self.url = self("page", "--wait", 60).stdout.strip()
        entrance = json.loads((self.folder / "page.json").read_text())
        self.port, self.token = entrance["port"], entrance["token"]
        return self

    def request(self, path, body=None, **headers):
        """A body makes it a POST. Gives the response, with what it held as `content`."""
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            sent = body if body is None or isinstance(body, bytes) else json.dumps(body)
            connection.request(
                "GET" if body is None else "POST", path, sent, {"Authorization": f"Bearer {self.token}"} | headers
            )
            response = connection.getresponse()
            response.content = response.read()
            return response

    def api(self, path, body=None):
        response = self.request(f"/api/{path}", body)
        assert response.status == 200, response.content
        return json.loads(response.content)

    def items(self, **query):
        return [result["item"] for result in self.api("recommend", query)["results"]]
