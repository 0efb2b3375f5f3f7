"""The record of jobs: what waits, what runs and how far it is, and how each ended."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import delete, select, update

from pocketrec_server.store.database import Connection, take_turn
from pocketrec_server.store.schema import jobs
from pocketrec_shared.errors import PocketRecError

Kind = Literal["train", "retrain", "catalogue", "evaluate"]
State = Literal["queued", "running", "done", "failed", "cancelled"]
KEPT_JOBS = 200

_UNFINISHED = jobs.c.state.in_(("queued", "running"))


class CancelledError(PocketRecError):
    def __init__(self) -> None:
        super().__init__("the job was cancelled")


@dataclass(frozen=True)
class Job:
    id: int
    kind: Kind
    state: State
    settings: Mapping[str, Any]
    created_s: int
    started_s: int | None
    finished_s: int | None
    progress: float
    message: str | None


def add_job(connection: Connection, kind: Kind, settings: Mapping[str, Any], state: State, now_s: int) -> Job:
    insert = jobs.insert().values(kind=kind, state=state, settings=settings, created_s=now_s, progress=0.0)
    job = Job(**connection.execute(insert.returning(jobs)).mappings().one())
    connection.execute(delete(jobs).where(jobs.c.id <= job.id - KEPT_JOBS, ~_UNFINISHED))
    return job


def queue_job(connection: Connection, kind: Kind, settings: Mapping[str, Any], now_s: int) -> Job:
    """Asking again while the same job waits or runs adds nothing."""
    take_turn(connection)
    same = [
        job
        for job in unfinished_jobs(connection)
        if (job.kind, job.settings) == (kind, json.loads(json.dumps(settings)))
    ]
    return same[0] if same else add_job(connection, kind, settings, "queued", now_s)


def unfinished_jobs(connection: Connection) -> list[Job]:
    """Oldest first."""
    return [Job(*row) for row in connection.execute(select(jobs).where(_UNFINISHED).order_by(jobs.c.id))]


def recent_jobs(connection: Connection, limit: int) -> list[Job]:
    return [Job(*row) for row in connection.execute(select(jobs).order_by(jobs.c.id.desc()).limit(limit))]


def find_job(connection: Connection, job_id: int) -> Job | None:
    row = connection.execute(select(jobs).where(jobs.c.id == job_id)).first()
    return None if row is None else Job(*row)


def start_job(connection: Connection, job_id: int, now_s: int) -> None:
    connection.execute(update(jobs).where(jobs.c.id == job_id, _UNFINISHED).values(state="running", started_s=now_s))


def cancel_job(connection: Connection, job_id: int, now_s: int) -> bool:
    """False if it has ended already. Otherwise it will release nothing, and its process is stopped."""
    take_turn(connection)
    return finish_job(connection, job_id, "cancelled", "Cancelled.", now_s)


def record_progress(connection: Connection, job_id: int, step: str, share: float) -> bool:
    """False once the job has been cancelled."""
    own = update(jobs).where(jobs.c.id == job_id, _UNFINISHED)
    return bool(connection.execute(own.values(message=step, progress=share)).rowcount)


def finish_job(connection: Connection, job_id: int, state: State, message: str, now_s: int) -> bool:
    """A job that has ended already keeps its own account of how."""
    ending = {"state": state, "message": message, "finished_s": now_s} | ({"progress": 1.0} if state == "done" else {})
    return bool(connection.execute(update(jobs).where(jobs.c.id == job_id, _UNFINISHED).values(ending)).rowcount)
