"""Releases, the policy behind them, and their results."""

from dataclasses import asdict, replace
from http import HTTPStatus
from typing import Annotated, Any

from flask import abort
from pydantic import Field

from pocketrec_server.fleet.views import release_view
from pocketrec_server.store import policy, releases, results, rollouts
from pocketrec_server.web.api.endpoints import Call, Endpoints, Nothing, Shape
from pocketrec_server.web.api.fields import Id, Page, Words
from pocketrec_shared.sync.events import Json

endpoint = Endpoints("releases")
NUMBER = f"<int(max={2**31 - 1}):number>"


class Stage(Shape):
    groups: Annotated[list[Words], Field(max_length=100)] = Field(default=[])
    share: Annotated[float, Field(ge=0, le=1)] = 0.0

    def checked(self) -> rollouts.Stage:
        return rollouts.Stage(self.groups, self.share)


class Failure(Shape):
    device: str
    name: str | None
    error: str


class Tally(Shape):
    devices: int
    succeeded: int
    failed: int
    waiting: int
    offline: int
    failures: list[Failure]


class Release(Shape):
    id: int
    state: releases.State
    state_s: int
    note: str | None
    groups: list[str]
    share: float
    automatic: bool
    tainted: bool
    created_s: int
    trained_s: int
    model: releases.StoredPart
    catalogue: releases.StoredPart
    settings: dict[str, Any]
    report: dict[str, Any]
    tally: Tally


class Releases(Shape):
    releases: list[Release]


class Policy(Shape):
    automatic: bool = policy.Policy.automatic
    min_events: int = policy.Policy.min_events
    min_growth: float = policy.Policy.min_growth
    every_h: float = policy.Policy.every_h
    at_hour: int | None = None
    first_group: Words | None = None
    first_share: float = policy.Policy.first_share
    soak_min: float = policy.Policy.soak_min
    halt_share: float = policy.Policy.halt_share


class ResultQuery(Page):
    by: results.By = "item"
    device: Id | None = None
    item: Id | None = None


class Results(Shape):
    results: list[results.Result]


@endpoint("GET", "/releases", gives=Releases)
def list_releases(call: Call, _: Nothing) -> Json:
    """List the kept releases, newest first, and how each fares on devices."""
    return {"releases": [_view(call, release.id) for release in releases.kept_releases(call.connection)]}


@endpoint("POST", f"/releases/{NUMBER}/stage", Stage, gives=Release)
def stage_release(call: Call, asked: Stage, number: int) -> Json:
    """Put a release on trial, widen its trial, or resume it after a halt."""
    rollouts.stage_release(call.connection, _kept(call, number).id, asked.checked(), call.now_s)
    return _view(call, number)


@endpoint("POST", f"/releases/{NUMBER}/promote", gives=Release)
def promote_release(call: Call, _: Nothing, number: int) -> Json:
    """Give a release to every device."""
    rollouts.promote(call.connection, _kept(call, number).id, call.now_s)
    return _view(call, number)


@endpoint("POST", f"/releases/{NUMBER}/halt", gives=Release)
def halt_release(call: Call, _: Nothing, number: int) -> Json:
    """Let a release that is on trial go to no further device."""
    if _kept(call, number).state not in releases.ON_TRIAL:
        abort(HTTPStatus.CONFLICT, f"release {number} is not on trial")
    rollouts.halt(call.connection, call.now_s)
    return _view(call, number)


@endpoint("POST", f"/releases/{NUMBER}/rollback", gives=Release)
def roll_back(call: Call, _: Nothing, number: int) -> Json:
    """Withdraw the release on trial, or else the current one. The answer is the release that is current then.

    A release that has been withdrawn already stays so, so a retry never goes back by two.
    """
    leaving = releases.trial_release(call.connection) or releases.require_release(call.connection)
    if leaving.id == number:
        rollouts.roll_back(call.connection, call.now_s)
    elif _kept(call, number).state != "withdrawn":
        abort(HTTPStatus.CONFLICT, f"the next release to roll back is {leaving.id}")
    return _view(call, releases.require_release(call.connection).id)


@endpoint("GET", "/policy", gives=Policy)
def get_policy(call: Call, _: Nothing) -> Json:
    """Say when the server trains, and how it rolls out."""
    return asdict(policy.policy(call.connection))


@endpoint("PATCH", "/policy", Policy, gives=Policy)
def edit_policy(call: Call, asked: Policy) -> Json:
    """Change some settings of the policy."""
    chosen = replace(policy.policy(call.connection), **asked.model_dump(exclude_unset=True))
    policy.set_policy(call.connection, chosen)
    return asdict(chosen)


@endpoint("GET", "/results", ResultQuery, gives=Results)
def list_results(call: Call, asked: ResultQuery) -> Json:
    """Say how often items were shown and chosen, by item, device or release."""
    return {"results": results.results(call.connection, **asked.model_dump())}


def _kept(call: Call, number: int) -> releases.Release:
    found = (release for release in releases.kept_releases(call.connection) if release.id == number)
    return next(found, None) or abort(HTTPStatus.NOT_FOUND, f"there is no release {number}, or it has been pruned")


def _view(call: Call, number: int) -> Json:
    return release_view(call.connection, _kept(call, number), call.now_s)
