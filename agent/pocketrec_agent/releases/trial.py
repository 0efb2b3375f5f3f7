"""A program that loads and runs a release, so that a file that crashes onnxruntime takes only this process with it."""

import json
import sys
from contextlib import suppress
from pathlib import Path

from pocketrec_agent.releases.installed import Installed, Versions
from pocketrec_agent.releases.seal import write_sealed
from pocketrec_shared.errors import PocketRecError
from pocketrec_shared.ranking.ranker import Ranker


def _try_out(installed: Installed, versions: Versions) -> None:
    """What `load` gives is kept, for every later process to map, and tested as they will find it."""
    parts = installed.open_versions(versions)
    if "loaded" not in parts:
        with suppress(OSError):  # With no room for it, each process runs `load` itself.
            write_sealed(installed.loaded_path(versions), Ranker(parts["model"], parts["catalogue"]).load())
        parts = installed.open_versions(versions)
    Ranker(parts["model"], parts["catalogue"], parts.get("loaded")).self_test(parts.get("profile"))


if __name__ == "__main__":
    try:
        _try_out(Installed(Path(sys.argv[1])), json.loads(sys.argv[2]))
    except PocketRecError as error:
        sys.exit(str(error))
