"""The gate and the schedule, on synthetic people who keep to their own circle's places."""

import random
import time
from dataclasses import replace

import numpy as np
import pytest

from pocketrec_server.jobs import planner, schedule, training
from pocketrec_server.jobs.work import do_job
from pocketrec_server.learning.gate import is_worse
from pocketrec_server.store import facts, jobs, policy, releases
from tests.support.server_cli import Operator

DAY_S = 86_400


class World(Operator):
    def __init__(self, folder):
        super().__init__(folder)
        self.draw, self.time_s, self.now_s = random.Random(0), 1_770_000_000, time.time()

    def live(self, events, circle_offset=0):
        """Six circles, with six places each."""
        lines = ["user,item,time"]
        for _ in range(events):
            user, self.time_s = self.draw.randrange(36), self.time_s + 600
            lines.append(f"u{user},i{(user + circle_offset) % 6 + 6 * self.draw.randrange(6)},{self.time_s}")
        self.load("events", "\n".join(lines))

    def wait(self, seconds):
        """Lets the planner see that much time pass, and does the jobs that it queues. Gives their messages."""
        with self.store() as store:
            plans = planner.Planner(store, lambda: self.now_s)
            for step_s in (seconds - planner.SETTLE_S, planner.SETTLE_S):
                self.now_s += step_s
                plans.step()
            with store.read() as connection:
                queued = [job for job in jobs.unfinished_jobs(connection) if job.kind != "catalogue"]
            for job in queued:
                do_job(store, job, lambda step, share: None)
        return [self.rows("SELECT message FROM jobs WHERE id = ?", job.id)[0][0] for job in queued]

    def releases(self):
        return self.json("releases", "list")


@pytest.fixture
def world(tmp_path):
    return World(tmp_path / "server")


def test_with_no_care_a_first_release_comes_and_a_better_one_follows(world):
    assert world.wait(DAY_S) == []
    world.live(100)
    assert world.wait(DAY_S) == ["Made release 1."]
    world.live(49)
    assert world.wait(DAY_S) == []
    world.live(251)
    [message] = world.wait(DAY_S)
    assert message.startswith("Made release 2, on trial. No worse")
    report = world.releases()[0]["report"]
    assert (report["events"], report["gate"]["cases"]) == (400, 80)
    assert report["gate"]["candidate"] > 2 * report["gate"]["popularity"]
    world.wait(DAY_S)
    assert [release["state"] for release in world.releases()] == ["current", "retired"]


def test_a_worse_model_and_one_that_cannot_be_judged_are_not_released(world, monkeypatch):
    world.live(140)
    world("train", "--repeats")
    world("policy", "--min-events", 10)
    world.live(20)
    assert world.wait(DAY_S) == ["Not released: 10 recent choices are too few to judge a model by."]

    train, seen = training.train, []

    def train_on_muddled_people(dataset, *rest):
        seen.append(len(dataset.events))
        users = np.random.default_rng(0).permutation(dataset.events.user)
        return train(replace(dataset, events=replace(dataset.events, user=users)), *rest)

    monkeypatch.setattr(training, "train", train_on_muddled_people)
    world.live(60)
    [message] = world.wait(DAY_S)
    assert message.startswith("Not released. Worse than the running release")
    assert (seen, len(world.releases())) == ([180], 1)


def test_withdrawn_data_is_trained_out_at_once_even_if_that_happens_during_training(world, monkeypatch):
    world.live(60)
    world("train")
    world("policy", "--no-automatic")
    train, withdrawals = training.train, ["second", "first"]

    def withdraw():
        with world.store() as store, store.write() as connection:
            facts.set_fact(connection, facts.WITHDRAWALS, withdrawals.pop())

    def train_while_withdrawing(*arguments):
        if withdrawals:
            withdraw()
        return train(*arguments)

    monkeypatch.setattr(training, "train", train_while_withdrawing)
    withdraw()
    assert world.wait(planner.SETTLE_S) == ["Made release 2."]
    assert [(release["id"], release["tainted"]) for release in world.releases()] == [(2, False)]
    assert world.rows("SELECT count(*) FROM models") == [(1,)]


def test_a_job_cancelled_at_its_last_moment_releases_nothing(world, monkeypatch):
    world.live(30)
    publish = training.publish
    monkeypatch.setattr(training, "publish", lambda *given: world("jobs", "cancel", 1) and publish(*given))
    assert "cancelled" in world("train", ok=False).stderr
    assert (world.releases(), world.rows("SELECT state FROM jobs")) == ([], [("cancelled",)])


def test_a_daily_hour_is_kept(world):
    world.live(30)
    world("train")
    world.live(1)
    midnight_s = (int(time.time()) // DAY_S + 2) * DAY_S
    with world.store() as store, store.write() as connection:
        policy.set_policy(connection, policy.Policy(at_hour=3))
        assert [hour for hour in range(24) if schedule.outlook(connection, midnight_s + hour * 3600 + 9).due] == [3]
        schedule.note_training(
            connection, releases.current_release(connection).last_event_id, midnight_s + 3 * 3600 + 9
        )
        assert not schedule.outlook(connection, midnight_s + 3 * 3600 + 900).due


def test_noise_is_forgiven_but_never_a_large_gap():
    person, rival = np.arange(200), np.tile([1.0, 0.0], 100)
    reshuffled = np.r_[np.zeros(102), np.ones(98)]
    assert not is_worse(reshuffled, rival, person)
    assert is_worse(rival * 0.98, rival, person)
    assert is_worse(np.r_[np.zeros(6), np.ones(4)], rival[:10], person[:10])
