"""The group of commands. A command's module is imported only when that command runs."""

import os
from pathlib import Path

import click

from pocketrec_server.settings import ENVIRONMENT_PREFIX, default_data_dir, load_settings
from pocketrec_shared.cli.group import LazyGroup

#: A command's name: "module:attribute" within this package, and its line in `--help`.
COMMANDS = {
    "demo": ("demo:demo", "Show the whole loop, on a synthetic town or on your files."),
    "serve": ("serve:serve", "Run the console, the broker and everything that devices need."),
    "mosquitto": ("mosquitto:mosquitto", "Configure and run Mosquitto as the broker, for a larger fleet."),
    "invite": ("invite:invite", "Print a one-time token with which a device joins."),
    "devices": ("devices:devices", "List the devices."),
    "assign": ("devices:assign", "Set a device's name, group, position or time zone."),
    "revoke": ("devices:revoke", "Cut a device off for good."),
    "import": ("transfer:import_file", "Add events, items, trust or tags from a file."),
    "export": ("transfer:export", "Write the events as CSV."),
    "items": ("items:items", "List, approve, hide and show items."),
    "train": ("train:train", "Fit a model and make a release."),
    "releases": ("releases:releases", "List, stage, promote, halt and roll back releases."),
    "policy": ("policy:policy", "Show or change when the server trains and how it rolls out."),
    "jobs": ("jobs:jobs", "List and cancel jobs."),
    "results": ("results:results", "Write how often items were shown and chosen, as CSV."),
    "tokens": ("tokens:tokens", "Make, list and remove tokens for the JSON API."),
    "recommend": ("recommend:recommend", "Answer a file of queries with the current release."),
    "predict": ("recommend:predict", "Predict ratings for a file of queries."),
    "evaluate": ("evaluate:evaluate", "Compare models on held-out events."),
    "reproduce": ("reproduce:reproduce", "Run a paper's experiment on your copy of its data."),
    "mine": ("mine:mine", "Find frequent itemsets, rules and high-utility itemsets."),
    "pack": ("pack:pack", "Write the release and one person's profile to a file."),
    "people": ("rights:people", "See, export and erase one person's data."),
    "retention": ("rights:retention", "Show or set how long raw context is kept."),
    "backup": ("rights:backup", "Write the database, the releases and the keys to a file."),
    "restore": ("rights:restore", "Put the server back to a backup."),
    "move-database": ("move:move_database", "Move the data from SQLite to PostgreSQL."),
    "owntracks": ("owntracks:owntracks", "Print the link that sets up the OwnTracks app for a person."),
    "reset-password": ("password:reset_password", "Make a new password for the console."),
}


@click.group(cls=LazyGroup, package=__package__, lazy=COMMANDS)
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
    ctx.obj = load_settings(data_dir, os.environ)
