"""The installed release: parts named by their hashes, and one small file that says which are in use."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pocketrec_shared.errors import ReleaseError
from pocketrec_shared.files import revision
from pocketrec_shared.release.part import Kind, Part

#: The hash of each part. There is no profile on a kiosk, or for a person whom the model has never met.
Versions = Mapping[Kind, str]


class Installed:
    def __init__(self, data_dir: Path) -> None:
        self.data_dir = data_dir
        self.folder = data_dir / "release"
        self.pointer = self.folder / "current.json"
        self._pointer_name = str(self.pointer)

    def path(self, kind: Kind, digest: str) -> Path:
        return self.folder / f"{digest}.{kind}"

    def loaded_path(self, versions: Versions) -> Path:
        """Of what the trial keeps for that model and catalogue. A release works without it, and starts more slowly."""
        return self.path("loaded", f"{versions.get('model')}-{versions.get('catalogue')}")

    def revision(self) -> object:
        """Differs after every switch."""
        return revision(self._pointer_name)

    def versions(self) -> Versions:
        """Empty where nothing usable is installed."""
        return self._pointed("parts")

    def about(self) -> Mapping[str, Any]:
        """What its parts do not say: `trained_s` and, of a packed release, whether it is for a `kiosk`."""
        return self._pointed("about")

    def _pointed(self, name: str) -> dict[Any, Any]:
        try:
            return dict(json.loads(self.pointer.read_bytes())[name])
        except (FileNotFoundError, LookupError, TypeError, ValueError):
            return {}

    def open(self) -> dict[Kind, Part]:
        while versions := self.versions():
            try:
                return self.open_versions(versions)
            except ReleaseError as error:
                if versions == self.versions():  # Otherwise a switch took these files away meanwhile.
                    raise ReleaseError(f"{error}: `sync` or `install` the release again") from error
        raise ReleaseError(
            f"{self.data_dir} has no release yet: once the server has trained, run `pocketrec-agent sync`, "
            "or `pocketrec-agent install FILE`"
        )

    def open_versions(self, versions: Versions) -> dict[Kind, Part]:
        parts = {kind: Part.open(self.path(kind, digest)) for kind, digest in versions.items()}
        with suppress(ReleaseError):
            parts["loaded"] = Part.open(self.loaded_path(versions))
        return parts

    def profile_meta(self) -> Mapping[str, Any]:
        """Empty where there is no profile that can be read."""
        try:
            return self.open()["profile"].meta
        except (KeyError, ReleaseError):
            return {}
