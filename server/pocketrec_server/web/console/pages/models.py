"""Training, its schedule and its jobs, evaluations, and mined patterns."""

import base64
import hashlib
import re
from dataclasses import replace
from typing import Any

from flask import Blueprint, Response, g, render_template, request
from flask.typing import ResponseReturnValue

from pocketrec_server.jobs.orders import queue_evaluation, queue_training
from pocketrec_server.jobs.schedule import outlook
from pocketrec_server.learning.models.registry import MODELS
from pocketrec_server.store import evaluations, fleet, jobs
from pocketrec_server.store.policy import policy, set_policy
from pocketrec_server.store.releases import current_release
from pocketrec_server.web.console.forms import FormError, done, field, found, number
from pocketrec_server.web.console.pages.releases import stated_stage
from pocketrec_server.web.console.services import services

_JOBS_SHOWN = 12
_COMPARED = 5
_NUMBER = "<int(max=2147483647):number>"

blueprint = Blueprint("models", __name__, url_prefix="/models")


@blueprint.get("")
def page() -> str:
    with services().store.read() as connection:
        return render_template(
            "models.html",
            models=MODELS,
            release=current_release(connection),
            groups=fleet.groups(connection),
            policy=policy(connection),
            outlook=outlook(connection, g.now_s),
            jobs=jobs.recent_jobs(connection, _JOBS_SHOWN),
            unfinished=jobs.unfinished_jobs(connection),
        )


@blueprint.post("/train")
def train() -> ResponseReturnValue:
    """What the form does not say is as for the current release."""
    with services().store.write() as connection:
        if any(job.kind == "train" for job in jobs.unfinished_jobs(connection)):
            raise FormError("a training is under way: wait for it, or cancel it")
        settings = dict(release.settings) if (release := current_release(connection)) else {}
        if "model" in request.form:
            settings |= {"model": _model(field("model")), "repeats": {"yes": True, "no": False}.get(field("repeats"))}
        job = queue_training(connection, g.now_s, settings, stated_stage())
    return done(f"Started training, as job {job.id}")


@blueprint.post(f"/jobs/{_NUMBER}/cancel")
def cancel(number: int) -> ResponseReturnValue:
    with services().store.write() as connection:
        if not jobs.cancel_job(connection, number, g.now_s):
            raise FormError(f"job {number} has ended already")
    return done(f"Cancelled job {number}")


@blueprint.post("/schedule")
def schedule() -> ResponseReturnValue:
    hour = number("at_hour", "the hour", 0, 23) if field("when") == "daily" else None
    with services().store.write() as connection:
        changed = replace(
            policy(connection),
            automatic=field("when") != "never",
            at_hour=int(hour or 0) if field("when") == "daily" else None,
            min_events=int(number("min_events", "the number of events", 1, 10**9) or 1),
            min_growth=(number("min_growth", "the growth", 0, 1000) or 0) / 100,
            every_h=number("every_h", "the number of hours", 0, 24 * 366) or 0,
            first_group=field("first_group") or None,
            first_share=(number("first_share", "the share", 0, 100) or 0) / 100,
            soak_min=number("soak_min", "the number of minutes", 0, 30 * 24 * 60) or 0,
            halt_share=(number("halt_share", "the share", 0, 100) or 0) / 100,
        )
        set_policy(connection, changed)
    return done("Saved the schedule")


@blueprint.get("/evaluations")
def compare() -> str:
    with services().store.read() as connection:
        stored = evaluations.recent_evaluations(connection)
        recent = [job for job in jobs.recent_jobs(connection, _JOBS_SHOWN) if job.kind == "evaluate"][:1]
    figures = {one.id: _figures(one.report) for one in stored[:_COMPARED]}
    metrics = list(dict.fromkeys(name for by_model in figures.values() for own in by_model.values() for name in own))
    usual = next((name for name in metrics if name.startswith("ndcg")), next(iter(metrics), None))
    metric = field("metric") if field("metric") in metrics else usual
    table: dict[str, dict[int, Any]] = {}
    for evaluation_id, by_model in figures.items():
        for model, own in by_model.items():
            table.setdefault(model, {})[evaluation_id] = own.get(metric)
    shown = {"metrics": metrics, "metric": metric, "table": table, "compared": list(figures)}
    unfinished = [job for job in recent if job.state in ("queued", "running")]
    return render_template(
        "evaluations.html", models=MODELS, stored=stored, jobs=recent, unfinished=unfinished, **shown
    )


@blueprint.post("/evaluations")
def evaluate() -> ResponseReturnValue:
    if not (chosen := [_model(name) for name in request.form.getlist("model")]):
        raise FormError("choose the models to compare")
    with services().store.write() as connection:
        if any(job.kind == "evaluate" for job in jobs.unfinished_jobs(connection)):
            raise FormError("an evaluation is under way: wait for it, or cancel it")
        job = queue_evaluation(connection, g.now_s, chosen, {"split": field("split") or None, "k": [10, 5, 20]})
    return done(f"Started an evaluation, as job {job.id}")


@blueprint.get(f"/evaluations/{_NUMBER}")
def evaluation(number: int) -> str:
    _file(number, "csv")
    return render_template("evaluation.html", number=number)


@blueprint.get(f"/evaluations/{_NUMBER}/report.<any(html, csv, json):form>")
def report(number: int, form: evaluations.Form) -> Response:
    text = _file(number, form)
    if form != "html":
        headers = {"Content-Disposition": f"attachment; filename=evaluation-{number}.{form}"}
        return Response(text, mimetype="text/csv" if form == "csv" else "application/json", headers=headers)
    style = "".join(re.findall(r"<style>(.*?)</style>", text, re.DOTALL)[:1])
    allowed = f"'sha256-{base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()}'"
    rules = f"default-src 'none'; style-src {allowed}; img-src data:; frame-ancestors 'self'"
    return Response(text, headers={"Content-Security-Policy": rules})


@blueprint.get("/patterns")
def patterns() -> str:
    with services().store.read() as connection:
        return render_template("patterns.html", summary=services().summaries.latest(connection, "patterns"))


def _model(name: str) -> str:
    """Only by its registered name, for the command line's other forms can name a file to run."""
    if name not in MODELS:
        raise FormError(f"there is no model {name!r}")
    return name


def _figures(report: Any) -> dict[str, Any]:
    return {model: result["figures"].get("all", {}) for model, result in report["models"].items()}


def _file(number: int, form: evaluations.Form) -> str:
    with services().store.read() as connection:
        return found(evaluations.evaluation_file(connection, number, form), "evaluation")
