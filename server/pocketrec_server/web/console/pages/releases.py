"""Rolling a release out, halting it, and rolling back."""

from flask import Blueprint, g, render_template
from flask.typing import ResponseReturnValue

from pocketrec_server.store import fleet, jobs, rollouts
from pocketrec_server.store.releases import current_release, kept_releases, trial_release
from pocketrec_server.web.console.forms import FormError, done, field, number
from pocketrec_server.web.console.services import services

_RELEASE = "/<int(max=2147483647):release_id>"

blueprint = Blueprint("releases", __name__, url_prefix="/releases")


@blueprint.get("")
def page() -> str:
    with services().store.read() as connection:
        return render_template(
            "releases.html",
            releases=[(one, rollouts.tally(connection, one, g.now_s)) for one in kept_releases(connection)],
            leaving=trial_release(connection) or current_release(connection),
            target=rollouts.rollback_target(connection),
            groups=fleet.groups(connection),
            unfinished=jobs.unfinished_jobs(connection),
        )


@blueprint.post(f"{_RELEASE}/stage")
def stage(release_id: int) -> ResponseReturnValue:
    if (chosen := stated_stage()) is None:
        raise FormError("choose a group, or a share of the devices")
    with services().store.write() as connection:
        rollouts.stage_release(connection, release_id, chosen, g.now_s)
    return done(f"Put release {release_id} on trial")


@blueprint.post(f"{_RELEASE}/promote")
def promote(release_id: int) -> ResponseReturnValue:
    with services().store.write() as connection:
        rollouts.promote(connection, release_id, g.now_s)
    return done(f"Rolled release {release_id} out to every device")


@blueprint.post("/halt")
def halt() -> ResponseReturnValue:
    with services().store.write() as connection:
        halted = rollouts.halt(connection, g.now_s)
    return done(f"Halted release {halted.id}")


@blueprint.post(f"{_RELEASE}/roll-back")
def roll_back(release_id: int) -> ResponseReturnValue:
    """It names the release to leave, so that a second click does not go back two."""
    with services().store.write() as connection:
        leaving = trial_release(connection) or current_release(connection)
        if leaving is None or leaving.id != release_id:
            raise FormError(f"release {release_id} is no longer the newest in use, so nothing was rolled back")
        restored = rollouts.roll_back(connection, g.now_s)
    return done(f"Rolled back from release {release_id} to release {restored.id}")


def stated_stage() -> rollouts.Stage | None:
    groups, share = [field("group")] if field("group") else [], number("share", "the share", 0, 100) or 0
    return rollouts.Stage(groups, share / 100) if groups or share else None
