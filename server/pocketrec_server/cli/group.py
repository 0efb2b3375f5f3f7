"""The group of commands. It imports a command's module only when that command runs, and translates errors."""

import importlib
import logging
import os
from pathlib import Path
from typing import Any

import click

from pocketrec_server.settings import ENVIRONMENT_PREFIX, default_data_dir, load_settings
from pocketrec_shared.errors import PocketRecError

#: A command's name: "module:attribute" within this package, and its line in `--help`.
COMMANDS = {
    "demo": ("demo:demo", "Show the whole loop, on a synthetic town or on your files."),
    "serve": ("serve:serve", "Run the console, the broker and everything that devices need."),
    "invite": ("invite:invite", "Print a one-time token with which a device joins."),
    "devices": ("devices:devices", "List the devices."),
    "revoke": ("devices:revoke", "Cut a device off for good."),
    "import": ("transfer:import_file", "Add events, items, trust or tags from a file."),
    "export": ("transfer:export", "Write the events as CSV."),
    "items": ("items:items", "List, approve, hide and show items."),
    "train": ("train:train", "Fit a model and make a release."),
    "recommend": ("recommend:recommend", "Answer a file of queries with the current release."),
    "predict": ("recommend:predict", "Predict ratings for a file of queries."),
    "pack": ("pack:pack", "Write the release and one person's profile to a file."),
    "reset-password": ("password:reset_password", "Make a new password for the console."),
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, attribute = COMMANDS[cmd_name][0].split(":")
        command: click.Command = getattr(importlib.import_module(f"{__package__}.{module}"), attribute)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader of a pipe, such as `head`, has had enough.
        except (PocketRecError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.option(
    "--data",
    "data_dir",
    type=click.Path(file_okay=False, path_type=Path),
    default=default_data_dir,
    envvar=f"{ENVIRONMENT_PREFIX}DATA",
    metavar="DIR",
    help=f"The data folder.  [default: {default_data_dir()}]",
)
@click.version_option(package_name="pocketrec")
@click.pass_context
def main(ctx: click.Context, data_dir: Path) -> None:
    """Train context-aware recommendations, and send them to devices that are often offline."""
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    ctx.obj = load_settings(data_dir, os.environ)
