"""The `install` command."""

from pathlib import Path

import click

from pocketrec_agent.releases import installer
from pocketrec_agent.settings import Settings
from pocketrec_shared.release.bundle import read_bundle
from pocketrec_shared.release.part import digest


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.pass_obj
def install(settings: Settings, file: Path) -> None:
    """Take the release in FILE, which `pocketrec-server pack` wrote. If it is bad, the one in use stays."""
    parts, about = read_bundle(file)
    versions = {kind: digest(shipped) for kind, shipped in parts.items()}
    changed = installer.install(
        settings.data_dir, versions, lambda kind: installer.unpack(kind, versions[kind], parts[kind]), about
    )
    click.echo("The release is installed." if changed else "That release is in use already.")
