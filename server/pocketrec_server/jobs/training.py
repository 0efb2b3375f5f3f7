"""The training job: a snapshot, for an automatic one the gate, a fit on everything, everybody's profile, a release."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

from pocketrec_server.importing.datasets import dataset_and_event_ids
from pocketrec_server.jobs import schedule
from pocketrec_server.jobs.publishing import publish
from pocketrec_server.learning.dataset import Dataset
from pocketrec_server.learning.export.catalogue import build_catalogue
from pocketrec_server.learning.gate import LEAST_CASES, Gate, Verdict
from pocketrec_server.learning.progress import Progress, within
from pocketrec_server.learning.threads import in_threads
from pocketrec_server.learning.training import Trained, TrainSettings, train
from pocketrec_server.store import events, facts, jobs, releases, rollouts, snapshot
from pocketrec_server.store.database import Connection, Store, take_turn
from pocketrec_server.store.releases import Release
from pocketrec_shared.errors import TrainingError
from pocketrec_shared.ranking.ranker import Ranker
from pocketrec_shared.release.part import Part

#: Profiles are stored in many short transactions, between which devices' events get in.
_PROFILES_PER_COMMIT = 500


class _OutdatedError(Exception):
    """Somebody has withdrawn data that is in the snapshot."""


@dataclass(frozen=True)
class _Snapshot:
    dataset: Dataset
    user_ids: list[int]
    included: dict[int, snapshot.Included]
    last_event_id: int
    withdrawals: str | None
    #: The current release, if it can stay while another is judged or tried, and how many of the events it knows.
    running: Release | None
    seen_events: int
    flooded_events: int

    def check(self, connection: Connection) -> None:
        take_turn(connection)
        if facts.fact(connection, facts.WITHDRAWALS) != self.withdrawals:
            raise _OutdatedError


def train_and_publish(store: Store, job: jobs.Job, clock: Callable[[], float], progress: Progress) -> str:
    """Says what came of it. Until its last commit, nothing that it stores is visible to anybody."""
    while True:
        with suppress(_OutdatedError):
            return _attempt(store, job, clock, progress)


def _attempt(store: Store, job: jobs.Job, clock: Callable[[], float], progress: Progress) -> str:
    order, automatic = dict(job.settings), job.kind == "retrain"
    stage = rollouts.Stage(**order.pop("stage")) if "stage" in order else None
    settings = TrainSettings(**order)
    progress("reading the events", 0.0)
    taken = _take_snapshot(store, int(clock()))

    verdict = None
    if automatic and taken.running:
        gate = Gate(taken.dataset, taken.seen_events, settings.repeats)
        if len(gate.cases) < LEAST_CASES:
            return f"Not released: {len(gate.cases)} recent choices are too few to judge a model by."
        verdict = _judge(store, gate, taken, settings, within(progress, 0.05, 0.45))
        if not verdict.passed:
            return f"Not released. {verdict.verdict}"
    trained = train(taken.dataset, settings, within(progress, 0.45 if verdict else 0.05, 0.8))
    report: dict[str, Any] = trained.report | ({"gate": asdict(verdict)} if verdict else {})
    shipped = trained.model.shipped()
    with store.write() as connection:
        taken.check(connection)
        model_id = releases.add_model(connection, shipped, asdict(settings), report, int(clock()), taken.last_event_id)
    profile = _store_profiles(store, trained, model_id, taken, within(progress, 0.8, 0.97))

    def release(connection: Connection, catalogue: bytes) -> str:
        taken.check(connection)
        now_s = int(clock())
        if automatic and schedule.operator_stepped_in(connection, taken.running):
            return "Not released: an operator changed the rollout meanwhile."
        trial = taken.running and (schedule.first_stage(connection) if automatic else stage)
        number = releases.add_release(connection, model_id, catalogue, now_s, "staged" if trial else "current")
        if trial:
            rollouts.stage_release(connection, number, trial, now_s, automatic)
        message = f"Made release {number}{', on trial' if trial else ''}.{f' {verdict.verdict}' if verdict else ''}"
        if taken.flooded_events:
            message += f" {taken.flooded_events:,} events did not count, as their devices sent too many in a day."
        if not jobs.finish_job(connection, job.id, "done", message, now_s):
            raise jobs.CancelledError
        return message

    progress("testing the release", 0.97)
    return publish(store, int(clock()), trained.model, profile, release)


def _take_snapshot(store: Store, now_s: int) -> _Snapshot:
    with store.read() as connection:
        running = releases.current_release(connection)
        dataset, event_ids = dataset_and_event_ids(connection)
        unseen = int((event_ids > running.last_event_id).sum()) if running else 0
        taken = _Snapshot(
            dataset,
            snapshot.users(connection)["id"].to_list(),
            snapshot.included(connection),
            events.last_event_id(connection),
            facts.fact(connection, facts.WITHDRAWALS),
            None if running and running.tainted else running,
            len(dataset.events) - unseen,
            events.events_after(connection, 0) - len(dataset.events),
        )
    with store.write() as connection:
        schedule.note_training(connection, taken.last_event_id, now_s)
    if not dataset.items:
        raise TrainingError("there is nothing to train on yet: add some with `pocketrec-server import events FILE`")
    return taken


def _judge(store: Store, gate: Gate, taken: _Snapshot, settings: TrainSettings, progress: Progress) -> Verdict:
    running = taken.running
    assert running is not None
    candidate = train(gate.rest, settings, lambda step, share: progress(f"a candidate: {step}", 0.8 * share))
    progress("comparing the candidate with the running release", 0.8)
    catalogue = build_catalogue(gate.rest, None)
    with store.read() as connection:

        def stored_profile(user: int) -> Part | None:
            shipped = releases.shipped_profile(connection, running, taken.user_ids[user])
            return None if shipped is None else Part.from_shipped(shipped)

        model = Part.from_shipped(releases.shipped_model(connection, running.model_id))
        before = gate.gains(Ranker(model, catalogue), stored_profile, stale=True)
    return gate.judge(gate.gains(Ranker(candidate.model, catalogue), candidate.profile, stale=False), before)


def _store_profiles(store: Store, trained: Trained, model_id: int, taken: _Snapshot, progress: Progress) -> Part | None:
    """Gives one of them, to test the model with."""
    profile = None
    for start in range(0, len(taken.user_ids), _PROFILES_PER_COMMIT):
        progress("making profiles", start / len(taken.user_ids))
        user_ids, parts = taken.user_ids[start : start + _PROFILES_PER_COMMIT], []
        for user, user_id in enumerate(user_ids, start):
            profile = trained.profile(user)
            meta = {**profile.meta, "user": taken.dataset.users[user], "included": taken.included.get(user_id, {})}
            parts.append(replace(profile, meta=meta))
        shipped = list(zip(user_ids, in_threads(Part.shipped, parts), strict=True))
        with store.write() as connection:
            taken.check(connection)
            releases.add_profiles(connection, model_id, shipped)
    return profile
