"""The `serve` command."""

import gc
from dataclasses import replace
from typing import Any

import click

from pocketrec_server.accounts import first_password
from pocketrec_server.runtime import PARTS, serving
from pocketrec_server.settings import Settings
from pocketrec_server.store.database import Store
from pocketrec_shared.cli.lifetime import start_logging, stop_on_signal

_PORT = click.IntRange(0, 65535)


@click.command()
@click.option("--host", help=f"The address to listen on; 0.0.0.0 for all.  [default: {Settings.host}]")
@click.option("--port", type=_PORT, help=f"The console.  [default: {Settings.port}]")
@click.option("--device-port", type=_PORT, help=f"HTTPS for devices.  [default: {Settings.device_port}]")
@click.option("--mqtt-port", type=_PORT, help=f"The broker.  [default: {Settings.mqtt_port}]")
@click.option("--broker-host", help="Use the outside broker at this address, and not the embedded one.")
@click.option("--only", type=click.Choice(PARTS), multiple=True, help="Run this part, beside other such processes.")
@click.pass_obj
def serve(settings: Settings, /, only: tuple[str, ...], **flags: Any) -> None:
    """Run the console, the devices' HTTPS and MQTT ports, ingest and jobs, until stopped. Port 0 is any free port."""
    settings = replace(settings, **{name: value for name, value in flags.items() if value is not None})
    # A device's batch is then freed before it sets the collector off. Full collections stay about as frequent.
    gc.set_threshold(10_000, 1, 3)
    start_logging("pocketrec_server")
    stop = stop_on_signal()
    with Store(settings) as store, serving(settings, store, only) as address:
        if address is None:
            click.echo(f"Running {' and '.join(only)}")
            stop.wait()
            return
        # Only now, so that a start that fails does not use up the one showing.
        if password := first_password(store):
            click.echo(f"Log in as admin with the password {password} (shown only this once)")
        click.echo(f"Console: {address.console_url}")
        click.echo(f"Devices: {address.host}, HTTPS on port {address.device_port} and MQTT on port {address.mqtt_port}")
        stop.wait()
