import subprocess
import time
from contextlib import contextmanager, suppress

import psutil
import pytest

from pocketrec_server.jobs import publishing
from pocketrec_server.jobs.orders import queue_evaluation
from pocketrec_server.jobs.runner import JobRunner
from pocketrec_server.jobs.turns import job_turn
from pocketrec_server.settings import Settings
from pocketrec_server.store import jobs, releases
from pocketrec_server.store.evaluations import evaluation_file, recent_evaluations
from pocketrec_server.store.items import set_flag
from pocketrec_shared.errors import ReleaseError
from pocketrec_shared.release.part import Part
from tests.support.cafes import import_and_train
from tests.support.fleet import wait_until
from tests.support.server_cli import Operator


@pytest.fixture
def server(tmp_path):
    return import_and_train(Operator(tmp_path / "server"))


@pytest.fixture
def store(server):
    with server.store() as opened:
        yield opened


@contextmanager
def running_jobs(server, store, clock=time.time):
    runner = JobRunner(Settings(server.folder), store, clock)
    runner.start()
    try:
        yield
    finally:
        runner.stop()


def queue(store, **settings):
    with store.write() as connection:
        return jobs.queue_job(connection, "train", settings, 0).id


def wait_for_state(server, job_id, *states):
    wait_until(
        lambda: any(state in states for (state,) in server.rows("SELECT state FROM jobs WHERE id = ?", job_id)), 180
    )
    return server.rows("SELECT state, message FROM jobs WHERE id = ?", job_id)[0]


def workers():
    found = []
    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):
            found += [child] if "pocketrec_server.jobs.worker" in child.cmdline() else []
    return found


def release_ids(server):
    return [number for (number,) in server.rows("SELECT id FROM releases ORDER BY id")]


def test_a_killed_job_and_a_failed_one_harm_nothing(server, store):
    with running_jobs(server, store):
        killed = queue(store)
        assert queue(store) == killed
        wait_for_state(server, killed, "running")
        (worker,) = workers()
        worker.kill()
        assert "ended with code" in wait_for_state(server, killed, "failed")[1]
        assert "no-such" in wait_for_state(server, queue(store, model="no-such"), "failed")[1]
        assert release_ids(server) == [1]
        assert wait_for_state(server, queue(store), "done", "failed") == ("done", "Made release 2.")


def test_a_cancelled_job_is_stopped_and_the_catalogue_waits_for_no_job(server, store):
    with running_jobs(server, store):
        with job_turn(store, on_wait=None):
            held_up = queue(store)
            with store.write() as connection:
                set_flag(connection, ["i0"], "hidden", True)
            assert wait_for_state(server, held_up + 1, "done", "failed") == ("done", "Sent the new catalogue.")
            server("jobs", "cancel", held_up)
            wait_until(lambda: not workers())
        with store.write() as connection:
            job = queue_evaluation(connection, 0, ["popularity"], {"release_size": False})
        assert wait_for_state(server, job.id, "done", "failed")[0] == "done"
    with store.read() as connection:
        assert [evaluation.id for evaluation in recent_evaluations(connection)] == [job.id]
        assert "popularity" in evaluation_file(connection, job.id, "html")
    assert release_ids(server) == [1]


def test_a_killed_train_command_frees_the_turn(server, store):
    with subprocess.Popen(server.command("train"), stderr=subprocess.DEVNULL) as command:
        wait_for_state(server, 2, "running")
        with job_turn(store, on_wait=None) as had:
            assert not had
        command.kill()
    with running_jobs(server, store):
        assert "stopped before it finished" in wait_for_state(server, 2, "failed")[1]
    assert release_ids(server) == [1]


def test_old_opening_hours_are_expanded_again(server, store):
    server.load("items", "item,opening_hours\ni0,Mo-Fr 08:00-17:00\n")
    with running_jobs(server, store, clock=lambda: time.time() + 30 * 86_400):
        assert wait_for_state(server, 2, "done", "failed")[0] == "done"
    assert server.rows("SELECT kind FROM jobs WHERE id = 2") == [("catalogue",)]
    assert publishing.publish_catalogue(store, int(time.time()) + 30 * 86_400)
    assert not publishing.publish_catalogue(store, int(time.time()) + 30 * 86_400)


def test_a_model_that_fails_its_test_is_never_current(server, store):
    with store.write() as connection:
        good = Part.from_shipped(releases.shipped_model(connection, 1))
        broken = Part(
            "model",
            good.meta,
            {name: array[:-1] if name.endswith(".onnx") else array for name, array in good.arrays.items()},
        )
    with pytest.raises(ReleaseError):
        publishing.publish(store, int(time.time()), broken, None, lambda *_: pytest.fail("it was published"))
    assert release_ids(server) == [1]


def test_an_item_hidden_while_publishing_stays_hidden(server, store, monkeypatch):
    build, pending = publishing.build_catalogue, ["i0"]

    def build_while_hiding(*arguments):
        if pending:
            with store.write() as connection:
                set_flag(connection, [pending.pop()], "hidden", True)
        return build(*arguments)

    monkeypatch.setattr(publishing, "build_catalogue", build_while_hiding)
    publishing.publish_catalogue(store, int(time.time()))
    assert "i0" not in [row["item"] for row in server.ask("user\nu0", "-k", 24)]
