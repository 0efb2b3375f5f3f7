"""Two of each part, on Mosquitto and PostgreSQL. The tests share them, and each leaves at least one of each alive."""

import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from pocketrec_agent.identity import Identity
from pocketrec_server.fleet.authority import Authority
from pocketrec_server.jobs.turns import job_turn
from pocketrec_server.settings import Settings, load_settings
from pocketrec_server.store import jobs
from pocketrec_server.store.database import ConflictError, Store
from pocketrec_server.store.names import ensure_users
from pocketrec_shared.sync import topics
from pocketrec_shared.sync.connection import Connection
from pocketrec_shared.sync.errors import LinkError
from pocketrec_shared.sync.tls import client_context
from tests.support.engines import OutsideServer
from tests.support.fleet import Agent, wait_until
from tests.support.simulator import Simulator


@pytest.fixture(scope="module")
def server(postgres, tmp_path_factory):
    with closing(OutsideServer(tmp_path_factory.mktemp("cluster") / "server", postgres.new_database())) as cluster:
        cluster.mosquitto.start()
        started = cluster.start_parts("web", "web", "ingest", "ingest", "jobs", "jobs")
        cluster.web, cluster.ingest, cluster.jobs = started[:2], started[2:4], started[4:]
        cluster("policy", "--no-automatic")
        yield cluster


@pytest.fixture(scope="module")
def fleet(server):
    with closing(Simulator(server, 20)) as simulator:
        yield simulator


@pytest.fixture
def store(server):
    with Store(load_settings(server.folder, {})) as opened:
        yield opened


def kill(process):
    process.kill()
    process.wait()


def test_workers_share_the_messages_and_store_each_once(server, fleet):
    read_before = [psutil.Process(worker.pid).io_counters().read_count for worker in server.ingest]
    assert fleet.run(1, messages_each=5, batch_share=1).unanswered == 0
    assert fleet.lost_and_doubled() == (0, 0)
    assert server.rows("SELECT sum(from_devices) FROM arrivals") == [(100,)]
    assert server.rows("SELECT count(*), min(last) FROM receipts") == [(20, 55)]
    reads = [
        psutil.Process(w.pid).io_counters().read_count - n for w, n in zip(server.ingest, read_before, strict=True)
    ]
    assert min(reads) > max(reads) / 2


def test_a_device_cannot_take_a_share_of_the_messages(server, fleet):
    guesses = [f"$share/{group}/{topics.FROM_DEVICES}" for group in ("ingest", "pocketrec", "server")]
    with Connection(
        "127.0.0.1", server.mqtt_port, Authority(server.folder).client_context_as("aa"), "aa", guesses, 20
    ) as nosy:
        assert fleet.run(0.2).unanswered == 0
        assert nosy.receive(0.1) is None


def test_a_job_runs_once_and_another_runner_takes_over(server, store, tmp_path):
    def train():
        with store.write() as connection:
            job = jobs.queue_job(connection, "train", {"model": "popularity"}, int(time.time()))
        return lambda: server.rows("SELECT state FROM jobs WHERE id = ?", job.id)[0][0]

    def supervisors():
        return [runner for runner in server.jobs if runner.poll() is None and psutil.Process(runner.pid).children()]

    (tmp_path / "events.csv").write_text("user,item\na,x\nb,x\nc,x")
    server("import", "events", tmp_path / "events.csv")
    # As `train` would on another machine: only the database is in common.
    with Store(Settings(tmp_path, server.database_url)) as elsewhere, job_turn(elsewhere, None) as had:
        assert had
        state = train()
        (leader,) = wait_until(supervisors)
        wait_until(lambda: server.rows("SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"))
        assert (state(), supervisors()) == ("queued", [leader])
        kill(leader)
        wait_until(supervisors)
    wait_until(lambda: state() not in ("queued", "running"), 180)
    assert (state(), server.rows("SELECT count(*) FROM releases")) == ("done", [(1,)])


def test_a_device_is_served_after_a_web_process_a_worker_and_the_database_died(server, postgres, tmp_path):
    agent = Agent(tmp_path / "agent").join(server, "a")
    for part in (server.web, server.ingest):
        kill(part[0])
    postgres.crash()
    postgres.start()
    agent("feedback", "x")
    agent.start()
    try:
        wait_until(lambda: server.items_from(agent) == ["x"], 120)
    finally:
        agent.kill()
    assert urllib.request.urlopen(f"http://127.0.0.1:{server.port}/healthz").status == 200


def test_an_erased_persons_device_is_shut_out_and_wipes_itself(server, tmp_path):
    agent = Agent(tmp_path / "agent").join(server, "leaver")
    identity = Identity.load(agent.folder)
    tls = client_context(identity.authority_pem, identity.credentials(agent.folder))
    arguments = "127.0.0.1", server.mqtt_port, tls, identity.device, [topics.down(identity.device)], 20
    with Connection(*arguments) as connection:
        server("people", "erase", "leaver", "--yes")
        with pytest.raises(LinkError):
            connection.receive(30)
    with pytest.raises(LinkError):
        Connection(*arguments)
    assert "has wiped their data" in agent("sync", ok=False).output
    assert Identity.load(agent.folder) is None


def test_a_deadlock_is_named_so_that_ingest_can_try_again(store):
    both_began = threading.Barrier(2)

    def add(names):
        try:
            with store.write(concurrent=True) as connection:
                ensure_users(connection, names[:1])
                both_began.wait(30)
                ensure_users(connection, names[1:])
        except ConflictError:
            return "conflict"
        return "done"

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(add, [["p", "q"], ["q", "p"]])) == ["conflict", "done"]
