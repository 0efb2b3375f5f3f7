"""The commands `devices` and `revoke`."""

import json
import time
from dataclasses import asdict

import click

from pocketrec_server.rights.ledger import revoke_device
from pocketrec_server.settings import Settings
from pocketrec_server.store import devices as stored
from pocketrec_server.store.database import Store
from pocketrec_server.store.releases import current_release
from pocketrec_shared.cli.tables import echo_table, local_time


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with each device's last heartbeat.")
@click.pass_obj
def devices(settings: Settings, as_json: bool) -> None:
    """List the devices, when each was last heard, and whether it runs the current model."""
    with Store(settings) as store, store.read() as connection:
        fleet, release = stored.all_devices(connection), current_release(connection)
    if as_json:
        hidden = ("certificate", "user_id")
        listed = [{name: value for name, value in asdict(device).items() if name not in hidden} for device in fleet]
        click.echo(json.dumps(listed, indent=2))
        return
    if not fleet:
        click.echo("No device has joined yet: `invite` makes a token for one.", err=True)
    states: dict[str | None, str] = {None: "none"} | ({release.model.digest: "current"} if release else {})
    rows = [
        (
            device.id,
            device.name,
            "(kiosk)" if device.user is None else device.user,
            local_time(device.last_seen_s),
            states.get(device.running_model, "other"),
            (device.status or {}).get("queued"),
            "revoked" if device.revoked_s is not None else (device.status or {}).get("release_error"),
        )
        for device in fleet
    ]
    echo_table(("device", "name", "user", "last seen", "model", "queued", "note"), rows)


@click.command()
@click.argument("device")
@click.pass_obj
def revoke(settings: Settings, device: str) -> None:
    """Cut off DEVICE, given by its id or its name, for good. What it has sent stays."""
    with Store(settings) as store:
        with store.read() as connection:
            fleet = stored.all_devices(connection)
        matches = [d.id for d in fleet if d.id == device] or [
            d.id for d in fleet if d.name == device and not d.revoked_s
        ]
        if not matches:
            raise click.ClickException(f"no device has the id or the name {device!r}: `devices` lists them")
        if len(matches) > 1:
            raise click.ClickException(f"several devices are called {device!r}: give one of {', '.join(matches)}")
        revoke_device(store, matches[0], int(time.time()))
    click.echo(f"Revoked {matches[0]}.")
