"""Asking `serve` for a job. Nothing heavy is imported here."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from pocketrec_server.learning.evaluation.plan import Plan
from pocketrec_server.store import jobs
from pocketrec_server.store.database import Connection
from pocketrec_server.store.releases import current_release
from pocketrec_server.store.rollouts import Stage, check_groups
from pocketrec_shared.errors import TrainingError


def queue_training(
    connection: Connection, now_s: int, settings: Mapping[str, Any] | None = None, stage: Stage | None = None
) -> jobs.Job:
    """With no settings it trains as for the current release. With no stage the result is current at once."""
    return jobs.queue_job(connection, "train", training_order(connection, settings, stage), now_s)


def training_order(connection: Connection, settings: Mapping[str, Any] | None, stage: Stage | None) -> dict[str, Any]:
    """A training job's settings: the fields of `TrainSettings`, and `stage`."""
    if settings is None:
        settings = release.settings if (release := current_release(connection)) else {}
    else:
        _check_names([settings.get("model", "")])
    if stage is None:
        return dict(settings)
    check_groups(connection, stage.groups)
    return {**settings, "stage": asdict(stage)}


def queue_evaluation(
    connection: Connection, now_s: int, models: Sequence[str], plan: Mapping[str, Any] | None = None
) -> jobs.Job:
    """`plan` has fields of `evaluation.plan.Plan`. With no models the usual ones are compared."""
    _check_names(models)
    Plan(**(plan or {}))
    return jobs.queue_job(connection, "evaluate", {"models": list(models), "plan": dict(plan or {})}, now_s)


def _check_names(models: Sequence[str]) -> None:
    """An order may come from the network, so it must not name code to load."""
    if any(".py:" in name for name in models):
        raise TrainingError("a model from a file can be run from the command line alone")
