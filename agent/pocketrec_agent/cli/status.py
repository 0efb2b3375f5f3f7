"""The commands that show the state of the device."""

import json

import click

from pocketrec_agent.cli.options import json_option
from pocketrec_agent.settings import Settings
from pocketrec_agent.status import device_status
from pocketrec_agent.store.database import Database
from pocketrec_agent.store.queued import queued_events
from pocketrec_shared.cli.tables import echo_table, local_time


@click.command()
@json_option
@click.pass_obj
def status(settings: Settings, as_json: bool) -> None:
    """Show who this device is, whether it is in touch, what is queued and which release it runs."""
    state = device_status(settings)
    if as_json:
        click.echo(json.dumps(state, indent=2))
        return
    service = "running, and connected" if state["connected"] else "running, but not connected"
    release = ", ".join(f"{kind} {digest[:8]}" for kind, digest in (state["release"] or {}).items())
    rows = {
        "folder": state["data_dir"],
        "device": state["device"] or "has not joined a server",
        "assigned": ", ".join(f"{name} {value}" for name, value in state["assigned"].items()) or None,
        "person": "none: a kiosk" if state["kiosk"] else state["user"],
        "server": state["server"],
        "service": service if state["running"] else "not running",
        "problem": state["problem"],
        "last sync": local_time(state["synced_s"]),
        "queued": state["queued"],
        "dropped": ", ".join(f"{count} {kind}" for kind, count in state["dropped"].items() if count) or None,
        "clock": f"{state['clock_error_s']:+} s from the server's" if abs(state["clock_error_s"] or 0) > 60 else None,
        "database": state["rebuilt_s"] and f"was damaged, and rebuilt at {local_time(state['rebuilt_s'])}",
        "release": release or "none",
        "release problem": state["release_error"],
        "sharing": {True: "on", False: "off", None: None}[state["sharing"]],
    }
    echo_table((), [row for row in rows.items() if row[1] is not None])


@click.command()
@json_option
@click.pass_obj
def outbox(settings: Settings, as_json: bool) -> None:
    """Show every queued event with every field that will leave this device."""
    with Database(settings.data_dir) as database:
        events = queued_events(database)
    if as_json:
        click.echo(json.dumps(events, indent=2))
    elif not events:
        click.echo("Nothing is queued.", err=True)
    else:
        rows = [
            (event.pop("seq"), local_time(event.pop("time")), event.pop("kind"), json.dumps(event, ensure_ascii=False))
            for event in events
        ]
        echo_table(("seq", "time", "kind", "content"), rows)
