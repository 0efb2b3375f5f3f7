"""A program that loads and runs a release, so that a file that crashes onnxruntime takes only this process with it."""

import json
import sys
from pathlib import Path

from pocketrec_agent.releases.installed import Installed
from pocketrec_shared.errors import PocketRecError
from pocketrec_shared.ranking.ranker import Ranker

if __name__ == "__main__":
    try:
        parts = Installed(Path(sys.argv[1])).open_versions(json.loads(sys.argv[2]))
        Ranker(parts["model"], parts["catalogue"]).self_test(parts.get("profile"))
    except PocketRecError as error:
        sys.exit(str(error))
