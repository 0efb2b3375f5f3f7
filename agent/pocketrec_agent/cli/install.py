"""The `install` command."""

from pathlib import Path

import click

from pocketrec_agent.errors import AgentError
from pocketrec_agent.identity import Identity
from pocketrec_agent.releases import installer
from pocketrec_agent.releases.installed import Installed
from pocketrec_agent.settings import Settings
from pocketrec_agent.store.database import Database
from pocketrec_agent.store.outbox import Outbox
from pocketrec_shared.release.bundle import read_bundle
from pocketrec_shared.release.part import Part, digest


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Erase another person's profile and feedback, if the device holds any.")
@click.pass_obj
def install(settings: Settings, file: Path, replace: bool) -> None:
    """Take the release in FILE, which `pocketrec-server pack` wrote. If it is bad, the one in use stays."""
    parts, about = read_bundle(file)
    versions = {kind: digest(shipped) for kind, shipped in parts.items()}
    held = Installed(settings.data_dir).profile_meta().get("user")
    owner = Part.from_shipped(parts["profile"]).meta.get("user") if "profile" in parts else None
    # A device that has joined keeps to its own person in any case.
    changes_hands = held is not None and held != owner and not Identity.exists(settings.data_dir)
    if changes_hands and not replace:
        raise AgentError("this device holds another person's profile: add --replace to erase what it holds")
    changed = installer.install(
        settings.data_dir, versions, lambda kind: installer.unpack(kind, versions[kind], parts[kind]), about
    )
    if changes_hands:
        with Database(settings.data_dir) as database:
            Outbox(database, settings.sync.max_events).start_afresh()
            database.shred()
    click.echo("The release is installed." if changed else "That release is in use already.")
