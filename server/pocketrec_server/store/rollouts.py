"""Which device runs which release: trials on a group or a share, halting, and going back."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, and_, delete, func, or_, select, true, update

from pocketrec_server.store import releases, schema
from pocketrec_server.store.database import Connection, take_turn, upsert
from pocketrec_server.store.devices import ONLINE_WITHIN_S, Device
from pocketrec_server.store.policy import policy
from pocketrec_server.store.releases import ON_TRIAL, Release, set_state
from pocketrec_server.store.schema import devices, installs
from pocketrec_shared.errors import PocketRecError

_LISTED_FAILURES = 20
# A tracker has no certificate, not even a phone's empty one, and runs no release.
_ACTIVE = devices.c.revoked_s.is_(None) & devices.c.certificate.is_not(None)


class RolloutError(PocketRecError):
    """A step that the releases' states do not allow."""


@dataclass(frozen=True)
class Stage:
    """Whom a trial is for: every device of these groups, and this share of all devices, rounded up."""

    groups: Sequence[str] = ()
    share: float = 0.0

    def __post_init__(self) -> None:
        if not 0 <= self.share <= 1 or not (self.groups or self.share):
            raise RolloutError("a trial needs a group, or a share above 0 and up to 1")


@dataclass(frozen=True)
class Tally:
    """The devices that a release is meant for. Each is in one of the four counts."""

    devices: int
    #: It says that it has loaded and tested the release.
    succeeded: int
    failed: int
    #: No word yet, from a device that is online, or from one that is not.
    waiting: int
    offline: int
    #: The id, name and error of some that failed.
    failures: Sequence[tuple[str, str | None, str]]


def release_for(connection: Connection, device: Device) -> Release | None:
    """A device on which a release failed gets the one before it, and so still gets every change of the catalogue."""
    kept = releases.kept_releases(connection)
    own = connection.execute(select(installs).where(installs.c.device_id == device.id)).all()
    drawn, failed = {row.release_id for row in own if row.drawn}, {row.release_id for row in own if row.error}
    trial = [
        release
        for release in kept
        if (release.state == "halted" and release.id == device.running_release)
        or (
            release.state == "staged"
            and not release.tainted
            and (release.id in drawn or device.group in release.groups)
        )
    ]
    usual = releases.fallbacks(kept)
    return next((release for release in (*trial, *usual) if release.id not in failed), usual[0] if usual else None)


def stage_release(connection: Connection, release_id: int, stage: Stage, now_s: int, automatic: bool = False) -> None:
    """Starts a trial, changes whom it is for, or resumes a halted one. Devices on which it failed try again."""
    take_turn(connection)
    if _usable(connection, release_id).state == "current":
        raise RolloutError(f"release {release_id} is the current one, so every device gets it already")
    check_groups(connection, stage.groups)
    _forget_failures(connection, release_id)
    values = {"groups": list(stage.groups), "share": stage.share, "automatic": automatic}
    connection.execute(update(schema.releases).where(schema.releases.c.id == release_id).values(values))
    _draw(connection, release_id, stage.share, now_s)
    set_state(connection, release_id, "staged", None, now_s)


def check_groups(connection: Connection, groups: Sequence[str]) -> None:
    if empty := set(groups) - set(connection.scalars(select(devices.c.group).where(_ACTIVE).distinct())):
        raise RolloutError(f"no device is in the group {min(empty)!r}")


def promote(connection: Connection, release_id: int, now_s: int) -> None:
    """Makes it everybody's. Devices on which it failed try again."""
    take_turn(connection)
    _usable(connection, release_id)
    _forget_failures(connection, release_id)
    set_state(connection, release_id, "current", None, now_s)


def halt(connection: Connection, now_s: int, note: str = "Halted by an operator.") -> Release:
    """No further device gets the release on trial. Those that run it keep it."""
    take_turn(connection)
    if (trial := releases.trial_release(connection)) is None:
        raise RolloutError("no release is on trial, so there is nothing to halt")
    set_state(connection, trial.id, "halted", note, now_s)
    return trial


def rollback_target(connection: Connection) -> Release | None:
    usual = releases.fallbacks(releases.kept_releases(connection))
    return next(iter(usual if releases.trial_release(connection) else usual[1:]), None)


def roll_back(connection: Connection, now_s: int) -> Release:
    """Withdraws the release on trial, or else the current one. Gives the release that is current afterwards."""
    take_turn(connection)
    if (target := rollback_target(connection)) is None:
        raise RolloutError("there is no earlier release to go back to")
    leaving = releases.trial_release(connection) or releases.require_release(connection)
    set_state(connection, leaving.id, "withdrawn", "Rolled back.", now_s)
    if target.state != "current":
        set_state(connection, target.id, "current", f"Restored in place of release {leaving.id}.", now_s)
    return releases.require_release(connection)


def note_failure(connection: Connection, device_id: str, release: Release, error: str, now_s: int) -> None:
    key = {"release_id": release.id, "device_id": device_id}
    if connection.scalar(select(installs.c.error).filter_by(**key)) is not None:
        return
    insert = upsert(connection, installs).values(error=error, **key)
    connection.execute(insert.on_conflict_do_update(index_elements=list(key), set_={"error": error}))
    if release.state == "staged":
        count = tally(connection, release, now_s)
        answered = count.succeeded + count.failed
        if count.failed and count.failed >= policy(connection).halt_share * answered:
            halt(connection, now_s, f"Halted: it failed on {count.failed} of the {answered} devices that answered.")


def ripe_trial(connection: Connection, now_s: int) -> Release | None:
    trial = releases.trial_release(connection)
    if not trial or not trial.automatic or trial.state != "staged" or trial.tainted:
        return None
    return trial if now_s >= trial.state_s + policy(connection).soak_min * 60 else None


def advance(connection: Connection, now_s: int) -> None:
    """Takes an automatic release to everybody once it has run on a device and its trial has lasted long enough."""
    take_turn(connection)
    if (trial := ripe_trial(connection, now_s)) is None:
        return
    count = tally(connection, trial, now_s)
    if count.succeeded or not count.devices:
        set_state(connection, trial.id, "current", f"Devices that ran it in its trial: {count.succeeded}.", now_s)
    elif not count.waiting:
        # Silence proves nothing, so a device that has been heard from since takes part too.
        heard = select(devices.c.id).where(_ACTIVE, devices.c.last_seen_s > trial.state_s, ~_meant_for(trial))
        if stand_in := connection.scalar(heard.order_by(devices.c.last_seen_s.desc()).limit(1)):
            _mark_drawn(connection, trial.id, [stand_in])
            releases.note_offer_changed(connection)


def tally(connection: Connection, release: Release, now_s: int) -> Tally:
    own = and_(installs.c.release_id == release.id, installs.c.device_id == devices.c.id)
    running, failed = func.coalesce(devices.c.running_release, 0) == release.id, installs.c.error.is_not(None)
    meant = _meant_for(release) if release.state in ON_TRIAL else true() if release.state == "current" else failed
    fleet = select(devices.c.id).select_from(devices.outerjoin(installs, own)).where(_ACTIVE, or_(meant, running))
    online = devices.c.last_seen_s > now_s - ONLINE_WITHIN_S
    counts = [func.count().filter(which) for which in (true(), running, ~running & failed, ~running & ~failed & online)]
    total, *parts = connection.execute(fleet.with_only_columns(*counts)).one()
    errors = fleet.add_columns(devices.c.name, installs.c.error).where(~running, failed).order_by(devices.c.id)
    failures = list(connection.execute(errors.limit(_LISTED_FAILURES))) if parts[1] else []
    return Tally(total, parts[0], parts[1], parts[2], total - sum(parts), failures)


def _usable(connection: Connection, release_id: int) -> Release:
    if (release := releases.require_release(connection, release_id)).tainted:
        raise RolloutError(f"release {release_id} holds data that somebody has withdrawn since: train a new one")
    return release


def _meant_for(trial: Release) -> ColumnElement[bool]:
    drawn = select(installs.c.device_id).where(installs.c.release_id == trial.id, installs.c.drawn).correlate(None)
    return or_(devices.c.id.in_(drawn), func.coalesce(devices.c.group, "").in_(trial.groups))


def _draw(connection: Connection, release_id: int, share: float, now_s: int) -> None:
    """Those already drawn stay. Then come devices with no fault, and of those the ones that are online to answer."""
    mine = installs.c.release_id == release_id
    drawn = set(connection.scalars(select(installs.c.device_id).where(mine, installs.c.drawn)))
    failing = set(connection.scalars(select(installs.c.device_id).where(installs.c.error.is_not(None))))
    fleet = sorted(
        connection.execute(select(devices.c.id, devices.c.last_seen_s).where(_ACTIVE)),
        key=lambda device: (
            device.id not in drawn,
            device.id in failing,
            (device.last_seen_s or 0) <= now_s - ONLINE_WITHIN_S,
            zlib.crc32(f"{device.id}/{release_id}".encode()),
        ),
    )
    connection.execute(delete(installs).where(mine))
    _mark_drawn(connection, release_id, [device.id for device in fleet[: math.ceil(round(share * len(fleet), 6))]])


def _mark_drawn(connection: Connection, release_id: int, device_ids: Sequence[str]) -> None:
    if rows := [{"release_id": release_id, "device_id": device_id, "drawn": True} for device_id in device_ids]:
        connection.execute(upsert(connection, installs).on_conflict_do_nothing(), rows)


def _forget_failures(connection: Connection, release_id: int) -> None:
    connection.execute(update(installs).where(installs.c.release_id == release_id).values(error=None))
