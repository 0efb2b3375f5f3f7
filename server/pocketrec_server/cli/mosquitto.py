"""The `mosquitto` command."""

import click

from pocketrec_server.fleet.authority import Authority
from pocketrec_server.messaging.mosquitto import Mosquitto
from pocketrec_server.settings import Settings
from pocketrec_server.store.database import Store
from pocketrec_shared.cli.lifetime import start_logging, stop_on_signal


@click.command()
@click.option("--host", help="The address to listen on; 0.0.0.0 for all.  [default: the setting `host`]")
@click.option("--mqtt-port", type=click.IntRange(1, 65535), help="[default: the setting `mqtt_port`]")
@click.option("--write-only", is_flag=True, help="Write the files, print their folder, and exit.")
@click.pass_obj
def mosquitto(settings: Settings, host: str | None, mqtt_port: int | None, write_only: bool) -> None:
    """Write Mosquitto's configuration, ACL and revocation list, run it on them, and keep them current until stopped.

    The setting `broker_host` makes `serve` use it.
    """
    with Store(settings) as store:
        broker = Mosquitto(store, Authority(settings.data_dir), host or settings.host, mqtt_port or settings.mqtt_port)
        if write_only:
            broker.write()
            click.echo(broker.folder)
        else:
            start_logging("pocketrec_server")
            broker.run(stop_on_signal())
