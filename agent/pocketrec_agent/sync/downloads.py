"""Fetching the release that the server has for this device."""

import logging
import re
import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pocketrec_agent.releases.installed import Installed, Versions
from pocketrec_agent.releases.installer import install, spoils_the_attempt, unpack
from pocketrec_agent.sync.https import Https
from pocketrec_agent.sync.meter import Meter
from pocketrec_shared.errors import ReleaseError
from pocketrec_shared.release.part import MAX_PART_BYTES, Kind, Part, digest
from pocketrec_shared.sync.errors import LinkError, ProtocolError, RefusedError
from pocketrec_shared.sync.events import Json, whole

logger = logging.getLogger(__name__)
_KINDS: tuple[Kind, ...] = ("model", "catalogue", "profile")


@dataclass(frozen=True)
class Offer:
    """It has no parts where the server has no release."""

    versions: Versions
    sizes: dict[Kind, int]
    about: Json

    @classmethod
    def fetch(cls, https: Https) -> Self:
        manifest = https.json("/v1/release")
        try:
            parts = manifest["parts"]
            kinds = [kind for kind in _KINDS if parts and (kind != "profile" or kind in parts)]
            versions = {kind: parts[kind]["digest"] for kind in kinds}
            if not all(re.fullmatch("[0-9a-f]{64}", version) for version in versions.values()):
                raise ValueError("a hash is malformed")
            sizes = {kind: whole(parts[kind], "size", 1, MAX_PART_BYTES) for kind in kinds}
        except (LookupError, TypeError, ValueError) as error:
            raise ProtocolError(f"the server's list of parts cannot be read ({error})") from error
        return cls(versions, sizes, {"trained_s": manifest.get("trained_s")})


def take_offer(data_dir: Path, offer: Offer, https: Https, meter: Meter) -> bool:
    """Says whether a new release is in use. Only what changed is fetched, and a cut download resumes."""
    if not offer.versions:
        return False
    folder = data_dir / "downloads"
    folder.mkdir(mode=0o700, exist_ok=True)
    for path in set(folder.iterdir()) - {folder / version for version in offer.versions.values()}:
        path.unlink()

    def obtain(kind: Kind) -> Part:
        path, size = folder / offer.versions[kind], offer.sizes[kind]
        if kind == "catalogue" and not path.exists() and (patched := _patched(data_dir, https, path, size)):
            return patched
        return unpack(kind, path.name, _download(https, path, size, meter))

    try:
        changed = install(data_dir, offer.versions, obtain, offer.about)
    except (ReleaseError, OSError) as error:
        if spoils_the_attempt(error):
            shutil.rmtree(folder)
        raise
    shutil.rmtree(folder)
    return changed


def _patched(data_dir: Path, https: Https, path: Path, size: int) -> Part | None:
    """The catalogue that `path` is named for, from the one that is here and a delta. None means: fetch the whole."""
    from pocketrec_shared.release.delta import apply_delta  # It brings NumPy, which most syncs do without.

    installed = Installed(data_dir)
    if (here := installed.versions().get("catalogue")) is None:
        return None
    try:
        old, delta = installed.open_versions({"catalogue": here})["catalogue"], bytearray()
        for chunk in https.chunks(f"/v1/deltas/{here}/{path.name}", 0):
            delta += chunk
            if len(delta) > size:
                return None
        return apply_delta(old, bytes(delta))
    except (RefusedError, ReleaseError) as error:
        logger.info("fetching the whole catalogue: %s", error)
        return None
    except LinkError:
        path.touch()  # The next attempt takes the whole, which can resume.
        raise


def _download(https: Https, path: Path, size: int, meter: Meter) -> bytes:
    with path.open("ab") as file:
        start, began_s = file.tell(), time.monotonic()
        if start < size:
            for chunk in https.chunks(f"/v1/parts/{path.name}", start):
                file.write(chunk)
                if file.tell() > size:
                    break
            meter.download(file.tell() - start, time.monotonic() - began_s)
        if file.tell() < size:
            raise LinkError(f"the download stopped at {file.tell()} of {size} bytes, and will resume there")
    shipped = path.read_bytes()
    if start and digest(shipped) != path.name:  # A power cut may have spoilt what was here before.
        path.unlink()
        return _download(https, path, size, meter)
    return shipped
