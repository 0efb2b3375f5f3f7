"""The `pocketrec-agent` command."""

import os
from pathlib import Path

import click

from pocketrec_agent.settings import load_settings
from pocketrec_shared.cli.group import LazyGroup

#: A command's name: "module:attribute" within this package, and its line in `--help`.
COMMANDS = {
    "join": ("join:join", "Join a server with its invitation."),
    "run": ("run:run", "Sense, send, fetch and serve the page until stopped."),
    "page": ("page:page", "Print the address of the touch page."),
    "sync": ("sync:sync", "Send what is queued and fetch the release, once."),
    "install": ("install:install", "Take a release from a file."),
    "status": ("status:status", "Show the state of this device."),
    "outbox": ("status:outbox", "Show exactly what is queued to be sent."),
    "recommend": ("lists:recommend", "List the best items for here and now."),
    "tradeoffs": ("lists:tradeoffs", "List the items that nothing beats on every criterion."),
    "search": ("lists:search", "Find items by their text."),
    "similar": ("lists:similar", "List more like an item."),
    "together": ("lists:together", "List what is often chosen with an item."),
    "why-not": ("lists:why_not", "Say why an item is not on the list."),
    "predict": ("lists:predict", "Predict your rating of an item."),
    "feedback": ("feedback:feedback", "Say that you viewed, chose, liked, disliked or rated an item."),
    "undo": ("feedback:undo", "Take feedback back."),
    "share": ("feedback:share", "Let what you do count for those who trust you, or stop it."),
    "family": ("own_data:family", "Ask to trust somebody, answer requests, and end trust."),
    "my-data": ("own_data:my_data", "See, export or erase what the server holds about you."),
    "notify": ("notify:notify", "Show the list as a notification."),
    "sense": ("sense:sense", "Read every sensor once."),
    "doctor": ("doctor:doctor", "Name what is missing, and how to mend it."),
    "privacy": ("privacy:privacy", "See and choose what leaves this device."),
    "places": ("places:places", "See and correct home, work and other places."),
    "apps": ("apps:apps", "See and correct the QoS classes of apps."),
}


@click.group(cls=LazyGroup, package=__package__, lazy=COMMANDS)
@click.option(
    "--data",
    "data_dir",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="The data folder. Default: POCKETREC_AGENT_DATA, or the platform's data folder.",
)
@click.version_option(package_name="pocketrec")
@click.pass_context
def main(ctx: click.Context, data_dir: Path | None) -> None:
    """Recommendations on this device, with or without a network."""
    # The graphs do the arithmetic. NumPy's own pool of threads would only cost time to start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    ctx.obj = load_settings(data_dir, os.environ)
