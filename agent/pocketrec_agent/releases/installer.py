"""Changing the release: stage the parts, try them in a child process, and switch with one rename."""

import errno
import json
import shutil
import subprocess
import sys
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pocketrec_agent.identity import Identity
from pocketrec_agent.locks import INSTALL, lock
from pocketrec_agent.releases.installed import Installed, Versions
from pocketrec_shared.errors import ReleaseError
from pocketrec_shared.files import write_atomically
from pocketrec_shared.release.part import Kind, Part, digest

POINTER_VERSION = 1
TRIAL_TIMEOUT_S = 300


def install(data_dir: Path, versions: Versions, obtain: Callable[[Kind], Part], about: Mapping[str, Any]) -> bool:
    """Says whether anything changed. `obtain` gives a checked part, and is asked only for those that are not here.

    On any failure the release in use stays as it was.
    """
    installed = Installed(data_dir)
    with lock(data_dir, INSTALL):
        missing = [kind for kind, wanted in versions.items() if not _is_here(installed, kind, wanted)]
        if not missing and (versions, about) == (installed.versions(), installed.about()):
            _tidy(installed, keep={})  # A kill may have come between the last switch and its tidying.
            return False
        installed.folder.mkdir(mode=0o700, exist_ok=True)
        _tidy(installed, keep=versions)
        try:
            for kind in missing:
                write_atomically(installed.path(kind, versions[kind]), _sealed(obtain(kind).plain()))
            _check_owner(installed, versions)
            _try_out(data_dir, versions)
            pointer = {"version": POINTER_VERSION, "parts": versions, "about": about}
            write_atomically(installed.pointer, json.dumps(pointer).encode())
        except (ReleaseError, OSError) as error:
            if spoils_the_attempt(error):
                _tidy(installed, keep={})
            raise
        _tidy(installed, keep={})
    return True


def spoils_the_attempt(error: Exception) -> bool:
    """Whether what was fetched should go: it is bad, or takes the room that feedback needs. Else it serves again."""
    return isinstance(error, ReleaseError) or getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)


def uninstall(data_dir: Path) -> None:
    installed = Installed(data_dir)
    with lock(data_dir, INSTALL):
        if installed.folder.exists():
            shutil.rmtree(installed.folder)


def _is_here(installed: Installed, kind: Kind, wanted: str) -> bool:
    try:
        with installed.path(kind, wanted).open("rb") as file:
            checksum = 0
            while chunk := file.read(1 << 20):
                checksum = zlib.crc32(chunk, checksum)
    except OSError:
        return False
    return checksum == zlib.crc32(_sealed(b""))


def _sealed(plain: bytes) -> bytes:
    """With its CRC at the end, by which a part that has rotted on the card is known. All sealed bytes share one CRC."""
    return plain + zlib.crc32(plain).to_bytes(4, "little")


def unpack(kind: Kind, wanted: str, shipped: bytes) -> Part:
    if digest(shipped) != wanted:
        raise ReleaseError(f"the {kind} does not match its hash")
    part = Part.from_shipped(shipped)
    if part.kind != kind:
        raise ReleaseError(f"the release has a {part.kind} in place of its {kind}")
    return part


def _check_owner(installed: Installed, versions: Versions) -> None:
    identity = Identity.load(installed.data_dir)
    if identity is not None and "profile" in versions:
        owner = installed.open_versions(versions)["profile"].meta.get("user")
        if owner != identity.user:
            role = "a kiosk" if identity.kiosk else f"the device of {identity.user!r}"
            raise ReleaseError(f"this release holds the profile of {owner!r}, and this is {role}")


def _try_out(data_dir: Path, versions: Versions) -> None:
    # -P keeps the working folder, where anything may lie, off the child's import path.
    command = [sys.executable, "-P", "-m", f"{__package__}.trial", str(data_dir), json.dumps(versions)]
    try:
        trial = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=TRIAL_TIMEOUT_S)
    except subprocess.TimeoutExpired as error:
        raise ReleaseError(f"the release did not load within {TRIAL_TIMEOUT_S} s") from error
    if trial.returncode:
        said = trial.stderr.decode(errors="replace").strip().rpartition("\n")[2][:500]
        raise ReleaseError(f"the release failed its test: {said or f'exit status {trial.returncode}'}")


def _tidy(installed: Installed, keep: Versions) -> None:
    """A process that has a removed part mapped keeps it until it notices the switch."""
    needed = {installed.path(*part) for versions in (installed.versions(), keep) for part in versions.items()}
    for path in set(installed.folder.iterdir()) - needed - {installed.pointer}:
        with suppress(PermissionError):  # Windows refuses while it is mapped: it goes next time.
            path.unlink()
