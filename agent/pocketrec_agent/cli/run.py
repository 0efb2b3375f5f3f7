"""The `run` command."""

from dataclasses import replace

import click

from pocketrec_agent.memory import keep_no_large_blocks
from pocketrec_agent.sensing.settings import SOURCES
from pocketrec_agent.service import run_service
from pocketrec_agent.settings import Settings
from pocketrec_shared.cli.lifetime import start_logging, stop_on_signal


@click.command()
@click.option("--location", metavar="SOURCE", help=f"Where positions come from: {SOURCES}.")
@click.pass_obj
def run(settings: Settings, location: str | None) -> None:
    """Sense, send events, fetch releases and serve the touch page, until stopped. Other commands work meanwhile."""
    if location is not None:
        settings = replace(settings, sensing=replace(settings.sensing, location=location))
    keep_no_large_blocks()  # Or the buffers of an install would stay.
    start_logging("pocketrec_agent")
    run_service(settings, stop_on_signal())
