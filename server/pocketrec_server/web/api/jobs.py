"""Trainings and evaluations."""

import json
from http import HTTPStatus
from typing import Annotated, Any, Literal

from flask import abort
from pydantic import Field

from pocketrec_server.jobs import orders
from pocketrec_server.store import jobs
from pocketrec_server.store.evaluations import evaluation_file
from pocketrec_server.web.api.endpoints import Call, Endpoints, Nothing, Shape
from pocketrec_server.web.api.fields import Count, Limit, Words
from pocketrec_server.web.api.releases import NUMBER, Stage
from pocketrec_shared.sync.events import Json

endpoint = Endpoints("jobs")


class Job(Shape):
    id: int
    kind: jobs.Kind
    state: jobs.State
    settings: dict[str, Any]
    created_s: int
    started_s: int | None
    finished_s: int | None
    progress: float
    message: str | None


class JobQuery(Shape):
    limit: Limit = 20


class Jobs(Shape):
    jobs: list[Job]


class Training(Shape):
    model: Words = "default"
    seed: Count = 0
    repeats: bool | None = None
    repeats_by_category: dict[Words, bool] = Field(default={})
    stage: Stage | None = None


class Evaluation(Shape):
    models: Annotated[list[Words], Field(max_length=50)] = Field(default=[])
    split: Words | None = None
    folds: int | None = None
    test_share: float = 0.2
    task: Literal["rating", "ranking"] | None = None
    k: Annotated[list[int], Field(max_length=10)] = Field(default=[10])
    repeats: bool | None = None
    seed: Count = 0


class Report(Shape):
    report: dict[str, Any]


@endpoint("GET", "/jobs", JobQuery, gives=Jobs)
def list_jobs(call: Call, asked: JobQuery) -> Json:
    """List the latest jobs, newest first."""
    return {"jobs": [vars(job) for job in jobs.recent_jobs(call.connection, asked.limit)]}


@endpoint("POST", "/jobs/train", Training, gives=Job, status=HTTPStatus.ACCEPTED)
def train(call: Call, asked: Training) -> Json:
    """Train, and make a release.

    Settings that are absent are those of the current release. With no stage the release is current at once.
    """
    settings = orders.training_order(call.connection, None, None) | asked.model_dump(
        exclude_unset=True, exclude={"stage"}
    )
    return vars(
        orders.queue_training(call.connection, call.now_s, settings, asked.stage.checked() if asked.stage else None)
    )


@endpoint("POST", "/jobs/evaluate", Evaluation, gives=Job, status=HTTPStatus.ACCEPTED)
def evaluate(call: Call, asked: Evaluation) -> Json:
    """Compare models on the stored data."""
    plan = asked.model_dump(exclude_unset=True, exclude={"models"})
    return vars(orders.queue_evaluation(call.connection, call.now_s, asked.models, plan))


@endpoint("GET", f"/jobs/{NUMBER}", gives=Job)
def get_job(call: Call, _: Nothing, number: int) -> Json:
    """Say how far a job is, or how it ended."""
    return vars(jobs.find_job(call.connection, number) or abort(HTTPStatus.NOT_FOUND, f"there is no job {number}"))


@endpoint("POST", f"/jobs/{NUMBER}/cancel", gives=Job)
def cancel_job(call: Call, asked: Nothing, number: int) -> Json:
    """Stop a job. One that has ended stays as it is."""
    jobs.cancel_job(call.connection, number, call.now_s)
    return get_job(call, asked, number)


@endpoint("GET", f"/jobs/{NUMBER}/report", gives=Report)
def get_report(call: Call, _: Nothing, number: int) -> Json:
    """Give the report of an evaluation."""
    text = evaluation_file(call.connection, number, "json") or abort(
        HTTPStatus.NOT_FOUND, f"job {number} has no report"
    )
    return {"report": json.loads(text)}
