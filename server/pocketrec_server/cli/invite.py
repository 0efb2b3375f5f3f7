"""The `invite` command."""

import time

import click

from pocketrec_server.fleet import enrolment, phones
from pocketrec_server.fleet.address import Address, is_host
from pocketrec_server.fleet.authority import Authority
from pocketrec_server.settings import Settings
from pocketrec_server.store.database import Store
from pocketrec_server.store.events import DAY_S
from pocketrec_shared.sync.events import MAX_ITEM_CHARS, MAX_VALUE_CHARS, text

_PORT = click.IntRange(1, 65535)


@click.command()
@click.option("--user", metavar="ID", help="Whose device it is. A new id makes a new person.")
@click.option("--kiosk", is_flag=True, help="A device of nobody's, whose feedback is anonymous.")
@click.option("--phone", is_flag=True, help="Print a code and a link for the phone app instead.")
@click.option("--url", help="With --phone: the public https address of this server. It is remembered.")
@click.option("--name", help="What to call the device.")
@click.option("--host", help="The name or address by which the device reaches this server.")
@click.option("--device-port", type=_PORT, help="For a server behind a forwarded port.")
@click.option("--mqtt-port", type=_PORT, help="Likewise.")
@click.option("--days", type=click.IntRange(1, 3650), default=7, show_default=True, help="How long it can be used.")
@click.pass_obj
def invite(
    settings: Settings,
    user: str | None,
    kiosk: bool,
    phone: bool,
    url: str | None,
    name: str | None,
    host: str | None,
    device_port: int | None,
    mqtt_port: int | None,
    days: int,
) -> None:
    """Print a token for `pocketrec-agent join`, which works once. It names the address that `serve` listens on."""
    if kiosk == (user is not None):
        raise click.UsageError("give either --user ID or --kiosk")
    if (phone and (kiosk or host or device_port or mqtt_port)) or (url and not phone):
        raise click.UsageError("--phone takes --user and --url, and no --kiosk, --host or port")
    if host is not None and not is_host(host):
        raise click.BadParameter("give a name or an address alone, with no scheme or port", param_hint="--host")
    user = None if user is None else text(user, "the user's id", MAX_ITEM_CHARS).strip()
    name = None if name is None else text(name, "the name", MAX_VALUE_CHARS)
    until_s = int(time.time()) + days * DAY_S
    if phone and user:
        _invite_phone(settings, user, name, url, until_s)
        return
    own = Address.last_known(settings)
    address = host or own.host_for_devices(), device_port or own.device_port, mqtt_port or own.mqtt_port
    with Store(settings) as store:
        token = enrolment.invite(store, Authority(settings.data_dir), address, user, name, until_s)
    click.echo(token.encode())
    click.echo(f"It names {token.host}, with ports {token.device_port} and {token.mqtt_port}.", err=True)
    if token.host in ("127.0.0.1", "::1", "localhost"):
        click.echo("Only this machine can reach that. For others, run `serve --host 0.0.0.0` first.", err=True)


def _invite_phone(settings: Settings, user: str, name: str | None, url: str | None, until_s: int) -> None:
    with Store(settings) as store:
        with store.write() as connection:
            if url:
                phones.set_public_url(connection, url)
            if (app_url := phones.app_url(connection)) is None:
                raise click.UsageError("give --url once: the https address by which phones reach this server")
        invitation = phones.invite_phone(store, user, name, until_s)
    click.echo(invitation.link)
    click.echo(f"Open that link on the phone. Or open {app_url} and type the code {invitation.code}.", err=True)
