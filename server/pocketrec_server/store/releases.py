"""Releases, each a model and everybody's profile, and the catalogues that they run with, stored as they travel.

Every release runs with the newest catalogue, so going back to an older release never brings an old item back.
"""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import ColumnElement, delete, select, update

from pocketrec_server.store import facts
from pocketrec_server.store.database import Connection, take_turn
from pocketrec_server.store.results import prune_results
from pocketrec_server.store.schema import catalogues, models, profiles, releases, users
from pocketrec_shared.errors import ReleaseError
from pocketrec_shared.release.part import digest

#: Older releases are pruned, but for the current one and the one before it.
KEPT_RELEASES = 5
#: A device that has one of these gets a newer one as a delta.
KEPT_CATALOGUES = 10
#: One release is current, and at most one is on trial: staged or halted. A retired one was current once, and a
#: withdrawn one was rolled back or dropped during its trial.
State = Literal["current", "staged", "halted", "retired", "withdrawn"]
ON_TRIAL = ("staged", "halted")
_OFFER_VERSION = "offer_version"


@dataclass(frozen=True)
class StoredPart:
    digest: str
    #: Bytes, as shipped.
    size: int


@dataclass(frozen=True)
class Release:
    id: int
    created_s: int
    model_id: int
    model: StoredPart
    catalogue_id: int
    catalogue: StoredPart
    trained_s: int
    #: The `TrainSettings` of the model, as JSON.
    settings: Mapping[str, Any]
    report: Mapping[str, Any]
    #: It knows the events up to this one.
    last_event_id: int
    state: State
    #: Since when it is in that state, and why.
    state_s: int
    note: str | None
    groups: Sequence[str]
    share: float
    automatic: bool
    #: Whether somebody has withdrawn data since it was trained. It can then go to no further device.
    tainted: bool


def current_release(connection: Connection) -> Release | None:
    return next(iter(_releases(connection, releases.c.state == "current")), None)


def trial_release(connection: Connection) -> Release | None:
    return next(iter(_releases(connection, releases.c.state.in_(ON_TRIAL))), None)


def kept_releases(connection: Connection) -> list[Release]:
    """Newest first."""
    return _releases(connection)


def require_release(connection: Connection, release_id: int | None = None) -> Release:
    """The current one, unless a number is given."""
    if release_id is None:
        if release := current_release(connection):
            return release
        raise ReleaseError("there is no release yet: run `pocketrec-server train` first")
    for release in kept_releases(connection):
        if release.id == release_id:
            return release
    raise ReleaseError(f"there is no release {release_id}, or it has been pruned")


def profile_of(connection: Connection, release: Release, user_id: int | None) -> StoredPart | None:
    """None for a kiosk, and for a person who was unknown when the model was trained."""
    own = (profiles.c.model_id == release.model_id) & (profiles.c.user_id == user_id)
    row = connection.execute(select(profiles.c.digest, profiles.c.size).where(own)).first()
    return None if row is None else StoredPart(*row)


def shipped_part(connection: Connection, part_digest: str, user_id: int | None) -> bytes | None:
    """The model, the catalogue or this user's own profile with that digest. Never another person's profile."""
    own = (profiles.c.user_id == user_id) & profiles.c.model_id.in_(select(models.c.id))
    for table, conditions in ((profiles, [own]), (models, []), (catalogues, [])):
        query = select(table.c.content).where(table.c.digest == part_digest, *conditions).limit(1)
        if (content := connection.scalar(query)) is not None:
            return bytes(content)
    return None


def has_catalogue(connection: Connection, part_digest: str) -> bool:
    return connection.scalar(select(catalogues.c.id).where(catalogues.c.digest == part_digest)) is not None


def shipped_model(connection: Connection, model_id: int) -> bytes:
    return bytes(connection.execute(select(models.c.content).where(models.c.id == model_id)).scalar_one())


def shipped_common_parts(connection: Connection, release: Release) -> tuple[bytes, bytes]:
    """The model and the catalogue."""
    catalogue = connection.execute(select(catalogues.c.content).where(catalogues.c.id == release.catalogue_id))
    return shipped_model(connection, release.model_id), bytes(catalogue.scalar_one())


def shipped_profile(connection: Connection, release: Release, user_id: int | None) -> bytes | None:
    own = (profiles.c.model_id == release.model_id) & (profiles.c.user_id == user_id)
    content: bytes | None = connection.scalar(select(profiles.c.content).where(own))
    return content


def shipped_profiles(connection: Connection, release: Release, names: Sequence[str]) -> dict[str, bytes]:
    """By name, for those of up to some thousand users who have one."""
    own = (profiles.c.model_id == release.model_id) & (profiles.c.user_id == users.c.id)
    query = select(users.c.name, select(profiles.c.content).where(own).scalar_subquery()).where(users.c.name.in_(names))
    return {name: content for name, content in connection.execute(query) if content is not None}


def add_model(
    connection: Connection,
    shipped: bytes,
    settings: Mapping[str, Any],
    report: Mapping[str, Any],
    now_s: int,
    last_event_id: int = 0,
) -> int:
    values = {"created_s": now_s, "settings": settings, "report": report} | _content(shipped)
    values |= {"withdrawals": facts.fact(connection, facts.WITHDRAWALS), "last_event_id": last_event_id}
    return int(connection.execute(models.insert().values(values).returning(models.c.id)).scalar_one())


def add_profiles(connection: Connection, model_id: int, shipped_by_user: Iterable[tuple[int, bytes]]) -> None:
    rows = [{"model_id": model_id, "user_id": user_id} | _content(shipped) for user_id, shipped in shipped_by_user]
    connection.execute(profiles.insert(), rows)


def add_catalogue(connection: Connection, shipped: bytes, now_s: int) -> bool:
    """Makes it the catalogue of every release. Says whether it differs from the last."""
    content, newest = _content(shipped), select(catalogues.c.id).order_by(catalogues.c.id.desc())
    if connection.scalar(newest.with_only_columns(catalogues.c.digest).limit(1)) == content["digest"]:
        return False
    connection.execute(delete(catalogues).where(catalogues.c.digest == content["digest"]))
    connection.execute(catalogues.insert().values(created_s=now_s, **content))
    connection.execute(delete(catalogues).where(catalogues.c.id.not_in(newest.limit(KEPT_CATALOGUES))))
    note_offer_changed(connection)
    return True


def add_release(
    connection: Connection, model_id: int, shipped_catalogue: bytes, now_s: int, state: State = "current"
) -> int:
    """Releases a stored model, and prunes old releases."""
    add_catalogue(connection, shipped_catalogue, now_s)
    insert = releases.insert().values(created_s=now_s, model_id=model_id, state="withdrawn")
    release_id = int(connection.execute(insert.returning(releases.c.id)).scalar_one())
    set_state(connection, release_id, state, None, now_s)
    newest = select(releases.c.id).order_by(releases.c.id.desc()).limit(KEPT_RELEASES)
    kept = kept_releases(connection)
    spared = [release.id for release in fallbacks(kept)[:2]]
    tainted = [each.id for each in kept if each.tainted and each.state != "current"]
    _drop(connection, releases.c.id.in_(tainted) | (releases.c.id.not_in(newest) & releases.c.id.not_in(spared)))
    prune_results(connection, release_id)
    return release_id


def set_state(connection: Connection, release_id: int, state: State, note: str | None, now_s: int) -> None:
    """A release that becomes current or goes on trial ends any other trial. The former current one is retired."""
    take_turn(connection)
    others = update(releases).where(releases.c.id != release_id).values(state_s=now_s)
    replaced = f"Release {release_id} took its place."
    if state in ("current", *ON_TRIAL):
        connection.execute(others.where(releases.c.state.in_(ON_TRIAL)).values(state="withdrawn", note=replaced))
    if state == "current":
        connection.execute(others.where(releases.c.state == "current").values(state="retired", note=replaced))
    connection.execute(
        update(releases).where(releases.c.id == release_id).values(state=state, note=note, state_s=now_s)
    )
    note_offer_changed(connection)


def fallbacks(kept: Sequence[Release]) -> list[Release]:
    """The current release, and then those that were current before it, the latest first."""
    in_use = [each for each in kept if each.state == "current" or (each.state == "retired" and not each.tainted)]
    return sorted(in_use, key=lambda release: (release.state == "current", release.state_s, release.id), reverse=True)


def note_offer_changed(connection: Connection) -> None:
    """Makes every device ask again what it should run."""
    facts.set_fact(connection, _OFFER_VERSION, secrets.token_hex(8))


def release_on_offer(connection: Connection) -> str | None:
    """Text that changes whenever devices should look at their release again. It means nothing more to them."""
    return facts.fact(connection, _OFFER_VERSION)


def _releases(connection: Connection, *conditions: ColumnElement[bool]) -> list[Release]:
    newest = select(*catalogues.c[("id", "digest", "size")]).order_by(catalogues.c.id.desc()).limit(1)
    if (catalogue := connection.execute(newest).first()) is None:
        return []
    query = select(releases, *models.c[("digest", "size", "settings", "report")], models.c.created_s.label("trained_s"))
    query = query.add_columns(models.c.withdrawals, models.c.last_event_id)
    found, withdrawals = [], facts.fact(connection, facts.WITHDRAWALS)
    for row in connection.execute(query.join(models).where(*conditions).order_by(releases.c.id.desc())).mappings():
        values: dict[str, Any] = dict(row) | {"groups": tuple(row["groups"] or ())}
        values["tainted"] = values.pop("withdrawals") != withdrawals
        model = StoredPart(values.pop("digest"), values.pop("size"))
        found.append(Release(model=model, catalogue_id=catalogue.id, catalogue=StoredPart(*catalogue[1:]), **values))
    return found


def _drop(connection: Connection, which: ColumnElement[bool]) -> None:
    # A later model may be one whose profiles are still being written.
    latest = connection.scalar(select(releases.c.model_id).order_by(releases.c.model_id.desc()).limit(1)) or 0
    connection.execute(delete(releases).where(which))
    unused = models.c.id.not_in(select(releases.c.model_id)) & (models.c.id <= latest)
    connection.execute(delete(profiles).where(profiles.c.model_id.in_(select(models.c.id).where(unused))))
    connection.execute(delete(models).where(unused))


def _content(shipped: bytes) -> dict[str, Any]:
    return {"digest": digest(shipped), "size": len(shipped), "content": shipped}
