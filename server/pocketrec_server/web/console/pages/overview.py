"""The first page: the fleet, the events, the running release, and what needs attention."""

from flask import Blueprint, g, render_template

from pocketrec_server.store import fleet, jobs, overview, rollouts
from pocketrec_server.store.releases import current_release, trial_release
from pocketrec_server.web.console.services import services

_DEVICES_SHOWN = 6
_JOBS_SHOWN = 4

blueprint = Blueprint("overview", __name__)


@blueprint.get("/")
def page() -> str:
    with services().store.read() as connection:
        release = current_release(connection)
        return render_template(
            "overview.html",
            release=release,
            tally=release and rollouts.tally(connection, release, g.now_s),
            trial=trial_release(connection),
            counts=overview.counts(connection, g.now_s, None),
            troubled=fleet.attention_count(connection),
            days=services().summaries.latest(connection, "days"),
            devices=overview.latest_devices(connection, _DEVICES_SHOWN),
            jobs=jobs.recent_jobs(connection, _JOBS_SHOWN),
            unfinished=jobs.unfinished_jobs(connection),
        )
