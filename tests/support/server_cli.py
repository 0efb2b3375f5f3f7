"""The server's commands, with files to give them."""

import csv
import io

from pocketrec_server.settings import Settings
from pocketrec_server.store.database import Store
from tests.support.fleet import Server


class Operator(Server):
    def store(self):
        return Store(Settings(self.folder))

    def file(self, text, name="table.csv"):
        path = self.folder.parent / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def load(self, kind, text, *flags, ok=True):
        return self("import", kind, self.file(text), *flags, ok=ok).output

    def csv(self, *arguments):
        return list(csv.DictReader(io.StringIO(self(*arguments).stdout, newline="")))

    def ask(self, queries, *flags):
        return self.csv("recommend", self.file(queries), *flags)
