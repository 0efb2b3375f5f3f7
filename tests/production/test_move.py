import pytest
from sqlalchemy import JSON, Boolean, Double, Integer, LargeBinary, Text, select

from pocketrec_server.fleet.address import part_lock
from pocketrec_server.settings import load_settings
from pocketrec_server.store import schema
from pocketrec_server.store.database import Store
from pocketrec_server.store.names import ensure_users
from tests.support.fleet import Server

#: One value for each type, so that every foreign key finds its row. A column of a new type needs one too.
AWKWARD = {
    Boolean: True,
    Integer: 7,
    Double: 0.1 + 0.2,
    Text: "007\t\\N\r\n'\"%s 東京🍜",
    LargeBinary: bytes(range(256)),
    JSON: {"a\\": [1, None, "\0 é"]},
}


def store_of(server):
    return Store(load_settings(server.folder, {}))


def content(server):
    with store_of(server) as store, store.read() as connection:
        return {table.name: connection.execute(select(table)).all() for table in schema.metadata.sorted_tables}


@pytest.fixture
def server(tmp_path):
    """With a row in every table."""
    server = Server(tmp_path / "server")
    with store_of(server) as store, store.write() as connection:
        for table in schema.metadata.sorted_tables:
            row = {c.name: next(v for kind, v in AWKWARD.items() if isinstance(c.type, kind)) for c in table.c}
            connection.execute(table.insert(), row)
    return server


def test_every_table_arrives_whole_and_no_number_is_given_again(server, postgres):
    server.rows("INSERT INTO users (id, name) VALUES (50, 'erased')")
    server.rows("DELETE FROM users WHERE id = 50")
    (server.folder / "settings.toml").write_text('# Mine\nport = 1234\ndatabase_url = ""\n')
    before, url = content(server), postgres.new_database()

    assert f"Moved {len(before)} rows" in server("move-database", url).stdout

    settings = load_settings(server.folder, {})
    assert (settings.database_url, settings.port) == (url, 1234)
    assert content(server) == before
    assert [path.name for path in server.folder.glob("pocketrec.db*")] == ["pocketrec.db.moved"]
    assert (server.folder / "settings.toml").stat().st_mode & 0o077 == 0
    with store_of(server) as store, store.write() as connection:
        assert ensure_users(connection, ["new"]) == {"new": 51}
    assert "set already" in server("move-database", postgres.new_database(), ok=False).output


def test_a_move_that_cannot_be_made_changes_nothing(server, postgres, tmp_path):
    def refusal(url):
        before, output = content(server), server("move-database", url, ok=False).output
        assert content(server) == before and not (server.folder / "settings.toml").exists()
        return output

    url, taken, other = postgres.new_database(), postgres.new_database(), Server(tmp_path / "other")
    other("invite", "--user", "ann")
    other("move-database", taken)
    assert "a new, empty one" in refusal(taken)
    assert "does not exist" in refusal(f"{url}-mistyped")
    assert "such as postgresql://" in refusal("sqlite://")
    with part_lock(server.folder):
        assert "stop it first" in refusal(url)
    server.rows("UPDATE tags SET tag = 'a' || char(0)")
    assert "the table tags" in refusal(url)
    server.rows("DELETE FROM tags")
    server("move-database", url)
