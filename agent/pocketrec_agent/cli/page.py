"""The `page` command."""

import socket
import time

import click

from pocketrec_agent.errors import AgentError
from pocketrec_agent.locks import service_is_running
from pocketrec_agent.settings import Settings
from pocketrec_agent.web.entrance import HOST, LAUNCHER, Entrance


@click.command()
@click.option("--wait", "wait_s", type=click.FloatRange(0), default=3, metavar="SECONDS", help="For `run` to start.")
@click.option("--file", "as_file", is_flag=True, help="Print the path of a private file that leads a browser there.")
@click.option("--new-token", is_flag=True, help="Shut out every browser and program that has the old token.")
@click.pass_obj
def page(settings: Settings, wait_s: float, as_file: bool, new_token: bool) -> None:
    """Print the address of the touch page, with its token. `run` serves it."""
    deadline_s = time.monotonic() + wait_s
    while (entrance := _open_entrance(settings)) is None:
        if time.monotonic() >= deadline_s:
            raise AgentError("the page is not being served: start `pocketrec-agent run`")
        time.sleep(0.1)
    if new_token:
        entrance = Entrance(entrance.port)
        entrance.save(settings.data_dir)
    click.echo(settings.data_dir / LAUNCHER if as_file else entrance.url)


def _open_entrance(settings: Settings) -> Entrance | None:
    """Connecting also wakes the page, which then loads while the browser starts."""
    if not service_is_running(settings.data_dir) or (entrance := Entrance.load(settings.data_dir)) is None:
        return None
    try:
        socket.create_connection((HOST, entrance.port), timeout=1).close()
    except OSError:
        return None
    return entrance
