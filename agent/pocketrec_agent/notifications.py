"""The top of the list as a notification, on Android and on a Linux desktop."""

import html
import json
import logging
import subprocess
import sys
import threading
from collections.abc import Sequence

from pocketrec_agent.errors import AgentError
from pocketrec_agent.sensing.state import State
from pocketrec_agent.sensors.programs import find, run, termux
from pocketrec_agent.settings import Settings
from pocketrec_shared.cli.tables import printable
from pocketrec_shared.errors import PocketRecError
from pocketrec_shared.ranking.results import Recommendation

logger = logging.getLogger(__name__)

NOTIFIER_REMEDY = "install termux-api on Android, or notify-send on a desktop"
SHOWN = 3
MAX_LINE_LENGTH = 120


def notifier() -> str | None:
    return next(filter(find, ("termux-notification", "notify-send")), None)


def notify(listing: Sequence[Recommendation]) -> None:
    """Titles come from the server, so they are only ever shown. Termux would hand an action's text to a shell."""
    lines = (" · ".join([line.title, *line.reasons[:1]]) for line in listing[:SHOWN])
    body = "\n".join(f"{rank}. {printable(line)[:MAX_LINE_LENGTH]}" for rank, line in enumerate(lines, start=1))
    match notifier():
        case "termux-notification":
            options = ("--id", "pocketrec", "--alert-once", "--title", "PocketRec", "--content", body)
            complaint = termux("termux-notification", *options)
        case "notify-send":
            complaint = run("notify-send", "--", "PocketRec", html.escape(body, quote=False))
        case _:
            raise AgentError(f"nothing here shows notifications: {NOTIFIER_REMEDY}")
    if complaint.strip():
        raise AgentError(f"the notification was not shown: {complaint.strip()}")


def notify_of_changes(settings: Settings, stop: threading.Event) -> None:
    """Until `stop` is set, show the list whenever other items have come to its top. A pause holds it back."""
    shown: set[str] = set()
    while not stop.wait(settings.sensing.notify_every_s):
        try:
            listing = [] if State(settings.data_dir).choices().paused else _top_of_list(settings)
            if listing and (top := {line.item for line in listing}) != shown:
                notify(listing)
                shown = top
        except (PocketRecError, OSError, subprocess.TimeoutExpired) as error:
            logger.warning("no notification: %s", error)


def _top_of_list(settings: Settings) -> list[Recommendation]:
    """From a child process: the ranker would add 45 MB to the service for good."""
    command = [sys.executable, "-m", "pocketrec_agent.cli", "--data", str(settings.data_dir), "recommend", "--json"]
    child = subprocess.run([*command, "-k", str(SHOWN)], capture_output=True, text=True, timeout=120, check=False)
    if child.returncode:
        raise AgentError(child.stderr.strip())
    return [Recommendation(**line) for line in json.loads(child.stdout)]
