"""Changing the release: stage the parts, try them in a child process, and switch with one rename."""

import errno
import json
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pocketrec_agent.identity import Identity
from pocketrec_agent.locks import INSTALL, lock
from pocketrec_agent.releases.installed import Installed, Versions
from pocketrec_agent.releases.seal import is_intact, write_sealed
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
        missing = [kind for kind, wanted in versions.items() if not is_intact(installed.path(kind, wanted))]
        if not is_intact(loaded := installed.loaded_path(versions)):
            loaded.unlink(missing_ok=True)
        if not missing and (versions, about) == (installed.versions(), installed.about()):
            if not loaded.exists():
                with suppress(ReleaseError, OSError):  # The release is in use, and works without.
                    _try_and_switch(installed, versions, about)
            _tidy(installed, keep={})  # A kill may have come between the last switch and its tidying.
            return False
        installed.folder.mkdir(mode=0o700, exist_ok=True)
        _tidy(installed, keep=versions)
        try:
            for kind in missing:
                write_sealed(installed.path(kind, versions[kind]), obtain(kind))
            _try_and_switch(installed, versions, about)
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


def unpack(kind: Kind, wanted: str, shipped: bytes) -> Part:
    if digest(shipped) != wanted:
        raise ReleaseError(f"the {kind} does not match its hash")
    part = Part.from_shipped(shipped)
    if part.kind != kind:
        raise ReleaseError(f"the release has a {part.kind} in place of its {kind}")
    return part


def _try_and_switch(installed: Installed, versions: Versions, about: Mapping[str, Any]) -> None:
    _check_owner(installed, versions)
    _try_out(installed.data_dir, versions)
    pointer = {"version": POINTER_VERSION, "parts": versions, "about": about}
    write_atomically(installed.pointer, json.dumps(pointer).encode())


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
    needed = {installed.pointer}
    for versions in (installed.versions(), keep):
        needed |= {installed.loaded_path(versions), *(installed.path(*part) for part in versions.items())}
    for path in set(installed.folder.iterdir()) - needed:
        with suppress(PermissionError):  # Windows refuses while it is mapped: it goes next time.
            path.unlink()
