"""The first page: devices, events, the current release and jobs."""

from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from pocketrec_server.store import jobs, overview
from pocketrec_server.store.releases import current_release
from pocketrec_server.web.console.services import services

_DEVICES_SHOWN = 20
_JOBS_SHOWN = 5
_DAYS_SHOWN = 30

blueprint = Blueprint("overview", __name__)


@blueprint.get("/")
def page() -> str:
    now_s = services().now_s()
    with services().store.read() as connection:
        release = current_release(connection)
        return render_template(
            "overview.html",
            now_s=now_s,
            online_since_s=now_s - overview.ONLINE_WITHIN_S,
            release=release,
            counts=overview.counts(connection, now_s, release.model.digest if release else None),
            days=overview.device_events_by_day(connection, now_s, _DAYS_SHOWN),
            devices=overview.latest_devices(connection, _DEVICES_SHOWN),
            jobs=jobs.recent_jobs(connection, _JOBS_SHOWN),
            unfinished=jobs.unfinished_jobs(connection),
        )


@blueprint.post("/train")
def train() -> ResponseReturnValue:
    """With the settings of the current release."""
    with services().store.write() as connection:
        release = current_release(connection)
        jobs.queue_job(connection, "train", release.settings if release else {}, services().now_s())
    return redirect(url_for(".page"), 303)
