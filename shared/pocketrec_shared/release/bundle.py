"""A release in one file, for a device that is never online: a zip of the shipped parts and a list of their hashes."""

import io
import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pocketrec_shared.errors import ReleaseError
from pocketrec_shared.files import write_atomically
from pocketrec_shared.release.part import MAX_PART_BYTES, Kind, digest

BUNDLE_VERSION = 1
_INDEX = "bundle.json"


def write_bundle(path: Path, model: bytes, catalogue: bytes, profile: bytes | None, **about: Any) -> None:
    """Takes each part as shipped. Equal arguments give an equal file, which only its owner can read."""
    parts = {"model": model, "catalogue": catalogue} | ({} if profile is None else {"profile": profile})
    index = {"format": BUNDLE_VERSION, "parts": {kind: digest(shipped) for kind, shipped in parts.items()}}
    index["about"] = about
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member in {_INDEX: json.dumps(index).encode(), **parts}.items():
            archive.writestr(zipfile.ZipInfo(name), member)
    write_atomically(path, content.getvalue())


def read_bundle(path: Path) -> tuple[Mapping[Kind, bytes], dict[str, Any]]:
    """The shipped parts, each checked against its hash, and what was said about them."""
    try:
        with zipfile.ZipFile(path) as archive:
            if any(m.compress_type != zipfile.ZIP_STORED or m.file_size > MAX_PART_BYTES for m in archive.infolist()):
                raise ValueError("it is another kind of zip file")
            index = json.loads(archive.read(_INDEX))
            if index["format"] > BUNDLE_VERSION:
                raise ReleaseError(f"{path} was packed by a newer PocketRec: upgrade this one")
            kinds: list[Kind] = ["model", "catalogue"]
            if "profile" in index["parts"]:
                kinds.append("profile")
            parts = {kind: archive.read(kind) for kind in kinds}
            if any(digest(shipped) != index["parts"][kind] for kind, shipped in parts.items()):
                raise ValueError("a part does not match its hash")
            return parts, dict(index["about"])
    except (zipfile.BadZipFile, EOFError, KeyError, OSError, RuntimeError, TypeError, ValueError) as error:
        raise ReleaseError(f"{path} is not what `pocketrec-server pack` writes, or is damaged ({error})") from error
