"""Releases: a model, a catalogue and each person's profile, stored as they travel."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import delete, select

from pocketrec_server.store.database import Connection
from pocketrec_server.store.schema import catalogues, models, profiles, releases
from pocketrec_shared.errors import ReleaseError
from pocketrec_shared.release.part import digest

#: Older releases are pruned. The spare ones let a download finish that began before the newest came.
KEPT_RELEASES = 5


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


def current_release(connection: Connection) -> Release | None:
    query = (
        select(releases.c.id, releases.c.created_s)
        .add_columns(models.c.id, models.c.digest, models.c.size, catalogues.c.id, catalogues.c.digest)
        .add_columns(catalogues.c.size, models.c.created_s, models.c.settings, models.c.report)
        .select_from(releases.join(models).join(catalogues))
    )
    row: Any = connection.execute(query.order_by(releases.c.id.desc()).limit(1)).first()
    if row is None:
        return None
    return Release(row[0], row[1], row[2], StoredPart(*row[3:5]), row[5], StoredPart(*row[6:8]), *row[8:])


def require_release(connection: Connection) -> Release:
    release = current_release(connection)
    if release is None:
        raise ReleaseError("there is no release yet: run `pocketrec-server train` first")
    return release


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


def add_model(
    connection: Connection, shipped: bytes, settings: Mapping[str, Any], report: Mapping[str, Any], now_s: int
) -> int:
    values = {"created_s": now_s, "settings": settings, "report": report} | _content(shipped)
    return int(connection.execute(models.insert().values(values).returning(models.c.id)).scalar_one())


def add_profiles(connection: Connection, model_id: int, shipped_by_user: Iterable[tuple[int, bytes]]) -> None:
    rows = [{"model_id": model_id, "user_id": user_id} | _content(shipped) for user_id, shipped in shipped_by_user]
    connection.execute(profiles.insert(), rows)


def add_release(connection: Connection, model_id: int, shipped_catalogue: bytes, now_s: int) -> int:
    """Makes this model and catalogue the current release, and prunes old releases."""
    content = _content(shipped_catalogue)
    catalogue_id = connection.scalar(select(catalogues.c.id).where(catalogues.c.digest == content["digest"]))
    if catalogue_id is None:
        catalogue_id = connection.scalar(
            catalogues.insert().values(created_s=now_s, **content).returning(catalogues.c.id)
        )
    insert = releases.insert().values(created_s=now_s, model_id=model_id, catalogue_id=catalogue_id)
    release_id = int(connection.execute(insert.returning(releases.c.id)).scalar_one())
    _prune(connection, model_id)
    return release_id


def _prune(connection: Connection, current_model_id: int) -> None:
    newest = select(releases.c.id).order_by(releases.c.id.desc()).limit(KEPT_RELEASES)
    connection.execute(delete(releases).where(releases.c.id.not_in(newest)))
    # A later model may be one whose profiles are still being written.
    unused = models.c.id.not_in(select(releases.c.model_id)) & (models.c.id < current_model_id)
    connection.execute(delete(profiles).where(profiles.c.model_id.in_(select(models.c.id).where(unused))))
    connection.execute(delete(models).where(unused))
    connection.execute(delete(catalogues).where(catalogues.c.id.not_in(select(releases.c.catalogue_id))))


def _content(shipped: bytes) -> dict[str, Any]:
    return {"digest": digest(shipped), "size": len(shipped), "content": shipped}
