import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from pocketrec_server.importing.importer import import_table
from pocketrec_server.importing.options import ReadOptions
from pocketrec_server.settings import Settings, load_settings
from pocketrec_server.store import erasure, releases, schema
from pocketrec_server.store.database import SCHEMA_VERSION, Store, StoreError, migrate
from pocketrec_server.store.names import ensure_items, ensure_users, user_id
from pocketrec_shared.release.part import digest
from pocketrec_shared.settings import SettingsError


@pytest.fixture
def store(tmp_path):
    with Store(Settings(tmp_path / "data")) as opened:
        yield opened


def test_the_migrations_make_todays_schema(store):
    with store.write() as connection:
        schema.metadata.drop_all(connection)
        connection.exec_driver_sql("DROP TABLE alembic_version")
        migrate(connection)
        assert differences_from_todays_schema(connection) == []


def test_a_new_database_has_todays_schema_and_an_import_keeps_it(store):
    import_table(store, "events", {"user": "ab", "item": "cd"}, ReadOptions(), 0)
    with store.read() as connection:
        assert differences_from_todays_schema(connection) == []
        assert MigrationContext.configure(connection).get_current_revision() == SCHEMA_VERSION


@pytest.mark.parametrize("migrated", [False, True])
def test_the_id_of_an_event_that_was_taken_back_is_not_given_again(store, migrated):
    with store.write() as connection:
        if migrated:
            schema.metadata.drop_all(connection)
            connection.exec_driver_sql("DROP TABLE alembic_version")
            migrate(connection)
        add = schema.events.insert().values(item_id=0).returning(schema.events.c.id)
        first = connection.scalar(add)
        connection.execute(schema.events.delete())
        assert connection.scalar(add) > first


def differences_from_todays_schema(connection):
    return compare_metadata(MigrationContext.configure(connection), schema.metadata)


@pytest.mark.own_engines
@pytest.mark.skipif(os.name != "posix", reason="file modes")
def test_files_are_the_owners_alone_and_commits_are_durable(store, tmp_path):
    with store.write() as connection:
        assert [connection.exec_driver_sql(f"PRAGMA {name}").scalar() for name in ("journal_mode", "synchronous")] == [
            "wal",
            2,
        ]
    assert {path.stat().st_mode & 0o077 for path in tmp_path.rglob("*")} == {0}


@pytest.mark.own_engines
def test_a_newer_or_damaged_database_is_refused(store, tmp_path):
    with store.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StoreError, match="upgrade PocketRec"):
        Store(Settings(tmp_path / "data"))
    (tmp_path / "pocketrec.db").write_text("not a database" * 100)
    with pytest.raises(StoreError, match="not a database"):
        Store(Settings(tmp_path))


@pytest.mark.own_engines
def test_a_person_is_erased_who_has_named_more_items_than_a_statement_takes_values(store):
    with store.write() as connection:
        ann, bob = ensure_users(connection, ["ann", "bob"]).values()
        named = ensure_items(connection, [f"app {number}" for number in range(100)], withheld=True).values()
        chosen = [{"user_id": ann, "item_id": item} for item in named] + [{"user_id": bob, "item_id": 7}]
        connection.execute(schema.events.insert(), chosen)
        connection.connection.driver_connection.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 50)
        erasure.delete_person(connection, ann, 0)
        assert connection.exec_driver_sql("SELECT name FROM items WHERE NOT hidden").all() == [("app 7",)]


def test_a_reader_keeps_its_snapshot(store):
    with store.read() as reader:
        assert user_id(reader, "ann") is None
        with store.write() as writer:
            ensure_users(writer, ["ann"])
        assert user_id(reader, "ann") is None


def test_indices_stay_dense_under_many_writers(store):
    def add(number):
        with store.write() as connection:
            return ensure_items(connection, ["shared", f"own-{number}"], withheld=False)

    with ThreadPoolExecutor(4) as pool:
        indices = {index for found in pool.map(add, range(20)) for index in found.values()}
    assert indices == set(range(21))


def test_old_releases_are_pruned_and_a_profile_is_only_its_owners(store):
    with store.write() as connection:
        ids = ensure_users(connection, ["ann", "bob"])
        for number in range(releases.KEPT_RELEASES + 1):
            model_id = releases.add_model(connection, b"model %d" % number, {}, {}, 0)
            releases.add_profiles(connection, model_id, [(ids["ann"], b"profile %d" % number)])
            releases.add_release(connection, model_id, b"catalogue", 0)
        assert releases.shipped_part(connection, digest(b"profile 1"), ids["ann"]) == b"profile 1"
        for part, user in (
            (b"profile 1", ids["bob"]),
            (b"profile 1", None),
            (b"profile 0", ids["ann"]),
            (b"model 0", None),
        ):
            assert releases.shipped_part(connection, digest(part), user) is None


def test_settings_come_from_the_file_then_the_environment(tmp_path):
    (tmp_path / "settings.toml").write_text("port = 1\nmqtt_port = 2")
    settings = load_settings(tmp_path, {"POCKETREC_SERVER_PORT": "3"})
    assert (settings.port, settings.mqtt_port, settings.host) == (3, 2, "127.0.0.1")
    (tmp_path / "settings.toml").write_text("prot = 1")
    with pytest.raises(SettingsError, match="no setting 'prot'"):
        load_settings(tmp_path, {})
