"""`pack`."""

from pathlib import Path

import click

from pocketrec_server.cli.catalogue import refresh_catalogue
from pocketrec_server.settings import Settings
from pocketrec_server.store import releases
from pocketrec_server.store.database import Store
from pocketrec_server.store.names import user_id
from pocketrec_shared.release.bundle import write_bundle


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--user", metavar="ID", help="Whose profile goes with it.")
@click.option("--kiosk", is_flag=True, help="Nobody's.")
@click.pass_obj
def pack(settings: Settings, file: Path, user: str | None, kiosk: bool) -> None:
    """Write the current release to FILE, for `pocketrec-agent install` on a device that is never online."""
    if kiosk == (user is not None):
        raise click.UsageError("Pass either --user ID or --kiosk.")
    with Store(settings) as store:
        refresh_catalogue(store)
        with store.read() as connection:
            release = releases.require_release(connection)
            profile = None if user is None else releases.shipped_profile(connection, release, user_id(connection, user))
            model, catalogue = releases.shipped_common_parts(connection, release)
            write_bundle(file, model, catalogue, profile, trained_s=release.trained_s, kiosk=kiosk)
    if user is not None and profile is None:
        click.echo(f"Release {release.id} knows no user {user!r}, so the device starts as a stranger's.", err=True)
    click.echo(f"Packed release {release.id} into {file}.")
