"""Fetching the release that the server has for this device."""

import re
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from pocketrec_agent.releases.installer import install
from pocketrec_agent.sync.https import Https
from pocketrec_agent.sync.meter import Meter
from pocketrec_shared.errors import ReleaseError
from pocketrec_shared.release.part import MAX_PART_BYTES, Kind, digest
from pocketrec_shared.sync.errors import LinkError, ProtocolError
from pocketrec_shared.sync.events import Json, whole

_KINDS: tuple[Kind, ...] = ("model", "catalogue", "profile")


@dataclass(frozen=True)
class _Offer:
    digest: str
    size: int


def update_release(data_dir: Path, https: Https, meter: Meter) -> bool:
    """Says whether a new release is in use. Only the parts that changed are fetched, and a cut download resumes."""
    manifest = https.json("/v1/release")
    offers = _offers(manifest)
    if not offers:
        return False
    folder = data_dir / "downloads"
    folder.mkdir(mode=0o700, exist_ok=True)
    for path in set(folder.iterdir()) - {folder / offer.digest for offer in offers.values()}:
        path.unlink()
    versions = {kind: offer.digest for kind, offer in offers.items()}
    about = {"trained_s": manifest.get("trained_s")}
    try:
        changed = install(data_dir, versions, lambda kind: _download(https, offers[kind], folder, meter), about)
    except ReleaseError:
        shutil.rmtree(folder)
        raise
    shutil.rmtree(folder)
    return changed


def _offers(manifest: Json) -> dict[Kind, _Offer]:
    try:
        parts = manifest["parts"]
        offers = {
            kind: _Offer(parts[kind]["digest"], whole(parts[kind], "size", 1, MAX_PART_BYTES))
            for kind in _KINDS
            if parts and (kind != "profile" or kind in parts)
        }
        if not all(re.fullmatch("[0-9a-f]{64}", offer.digest) for offer in offers.values()):
            raise ValueError("a hash is malformed")
    except (LookupError, TypeError, ValueError) as error:
        raise ProtocolError(f"the server's list of parts cannot be read ({error})") from error
    return offers


def _download(https: Https, offer: _Offer, folder: Path, meter: Meter) -> bytes:
    path = folder / offer.digest
    with path.open("ab") as file:
        start, began_s = file.tell(), time.monotonic()
        if start < offer.size:
            for chunk in https.chunks(f"/v1/parts/{offer.digest}", start):
                file.write(chunk)
                if file.tell() > offer.size:
                    break
            meter.download(file.tell() - start, time.monotonic() - began_s)
        if file.tell() < offer.size:
            raise LinkError(f"the download stopped at {file.tell()} of {offer.size} bytes, and will resume there")
    shipped = path.read_bytes()
    if start and digest(shipped) != offer.digest:  # A power cut may have spoilt what was here before.
        path.unlink()
        return _download(https, offer, folder, meter)
    return shipped
