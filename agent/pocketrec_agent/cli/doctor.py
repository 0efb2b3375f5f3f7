"""`doctor`: what is missing, and how to mend it."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click

from pocketrec_agent.cli.options import json_option
from pocketrec_agent.notifications import NOTIFIER_REMEDY, notifier
from pocketrec_agent.sensing.once import take_picture
from pocketrec_agent.sensing.reading import Reading
from pocketrec_agent.sensing.settings import SensingError
from pocketrec_agent.sensors import entries
from pocketrec_agent.sensors.base import on_android
from pocketrec_agent.settings import Settings
from pocketrec_agent.status import device_status
from pocketrec_shared.cli.tables import printable


class Finding(NamedTuple):
    check: str
    state: str = "ok"
    #: None when there is nothing to mend.
    remedy: str | None = None


@click.command()
@json_option
@click.pass_obj
def doctor(settings: Settings, as_json: bool) -> None:
    """Try every sensor and check the set-up. Each thing that is missing is named, with its remedy."""
    findings = [*_setup(settings), *_sensors(settings)]
    if as_json:
        click.echo(json.dumps([finding._asdict() for finding in findings], indent=2))
        return
    width = max(len(finding.check) for finding in findings)
    for check, state, remedy in findings:
        click.echo(f"{check:{width}}  {printable(state)}")
        if remedy:
            click.echo(f"{'':{width}}  to mend it: {printable(remedy)}")


def _setup(settings: Settings) -> Iterator[Finding]:
    def check(name: str, fine: object, state: str, remedy: str) -> Finding:
        return Finding(name) if fine else Finding(name, state, remedy)

    status = device_status(settings)
    yield check("joined", status["device"], "no", "run `pocketrec-agent join TOKEN` with the operator's invitation")
    yield check("service", status["running"], "not running", "run `pocketrec-agent run`")
    if status["problem"]:
        yield Finding("server", status["problem"], "check the network and the server, and run `pocketrec-agent sync`")
    installed = status["release"] and not status["release_error"]
    yield check(
        "release", installed, status["release_error"] or "none", "train on the server, then `sync` or `install`"
    )
    if abs(error_s := status["clock_error_s"] or 0) > 60:
        yield Finding("clock", f"{error_s:+} s from the server's", "turn on network time: timedatectl set-ntp true")
    if settings.sensing.notify_every_s:
        yield check("notifications", notifier(), "no program shows them", NOTIFIER_REMEDY)
    if on_android():
        boots = (Path.home() / ".termux/boot/pocketrec").exists()
        yield check("start at boot", boots, "not set up", "run deploy/termux-install.sh, and open Termux:Boot once")


def _sensors(settings: Settings) -> Iterator[Finding]:
    try:
        picture = take_picture(settings.data_dir, settings.sensing, kiosk=False)
    except SensingError as error:
        yield Finding("sensing", "a file of its own is damaged", str(error))
        return
    if picture.choices.paused:
        yield Finding("sensing", "paused", "run `pocketrec-agent privacy resume`")
        return
    for name in entries(settings.sensing):
        reading = picture.readings.get(name)
        yield Finding(name, "switched off") if reading is None else _finding(name, reading)
        for field, value in (reading or {}).items():
            if isinstance(value, dict) and "unavailable" in value:
                yield _finding(f"{name}: {field}", value)


def _finding(name: str, reading: Reading) -> Finding:
    if "unavailable" not in reading:
        return Finding(name)
    return Finding(name, f"unavailable, because {reading['unavailable']}", reading.get("remedy"))
