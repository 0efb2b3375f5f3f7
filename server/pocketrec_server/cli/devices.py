"""The commands `devices`, `assign` and `revoke`."""

import json
import time
from typing import Any

import click

from pocketrec_server.fleet.views import device_view
from pocketrec_server.rights.ledger import revoke_device
from pocketrec_server.settings import Settings
from pocketrec_server.store import devices as stored
from pocketrec_server.store.database import Connection, Store
from pocketrec_shared.cli.tables import echo_table, local_time


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with each device's last heartbeat.")
@click.pass_obj
def devices(settings: Settings, as_json: bool) -> None:
    """List the devices, when each was last heard, the release that it runs, and what is wrong with it."""
    with Store(settings) as store, store.read() as connection:
        fleet = stored.all_devices(connection)
    if as_json:
        click.echo(json.dumps([device_view(device) for device in fleet], indent=2))
        return
    if not fleet:
        click.echo("No device has joined yet: `invite` makes a token for one.", err=True)
    rows = [
        (
            *(device.id, device.name, device.group, "(kiosk)" if device.user is None else device.user),
            local_time(device.last_seen_s),
            device.running_release or ("other" if device.running_model else "none"),
            device.backlog,
            "revoked"
            if device.revoked_s is not None
            else "; ".join(["cloned"] * bool(device.cloned_s) + device.faults),
        )
        for device in fleet
    ]
    echo_table(("device", "name", "group", "user", "last seen", "release", "queued", "note"), rows)


@click.command()
@click.argument("device")
@click.option("--name", help="What to call it.")
@click.option("--group", help="For rolling out to some devices first.")
@click.option("--at", metavar="LAT,LON", help="Where it stands, if it has no source of positions.")
@click.option("--timezone", metavar="ZONE", help="Such as Europe/Helsinki.")
@click.option("--not-cloned", is_flag=True, help="Clear the flag of a cloned card, once the copy is gone.")
@click.pass_obj
def assign(settings: Settings, /, device: str, not_cloned: bool, **flags: Any) -> None:
    """Change DEVICE, given by its id or its name. An empty value takes a setting away."""
    changes = {name: value for name, value in flags.items() if value is not None}
    if not changes and not not_cloned:
        raise click.UsageError("Say what to change, as in --group lobby.")
    if changes.get("at"):
        try:
            lat, lon = map(float, changes["at"].split(","))
        except ValueError as error:
            raise click.BadParameter("write it as 60.170,24.941", param_hint="--at") from error
        changes["at"] = lat, lon
    with Store(settings) as store, store.write() as connection:
        device_id = _named(connection, device)
        stored.edit_device(connection, device_id, int(time.time()), **changes)
        if not_cloned:
            stored.clear_clone_flag(connection, device_id)
    click.echo(f"Changed {device_id}.")


@click.command()
@click.argument("device")
@click.pass_obj
def revoke(settings: Settings, device: str) -> None:
    """Cut off DEVICE, given by its id or its name, for good. What it has sent stays."""
    with Store(settings) as store:
        with store.read() as connection:
            device_id = _named(connection, device)
        revoke_device(store, device_id, int(time.time()))
    click.echo(f"Revoked {device_id}.")


def _named(connection: Connection, device: str) -> str:
    fleet = stored.all_devices(connection)
    matches = [d.id for d in fleet if d.id == device] or [d.id for d in fleet if d.name == device and not d.revoked_s]
    if not matches:
        raise click.ClickException(f"no device has the id or the name {device!r}: `devices` lists them")
    if len(matches) > 1:
        raise click.ClickException(f"several devices are called {device!r}: give one of {', '.join(matches)}")
    return matches[0]
