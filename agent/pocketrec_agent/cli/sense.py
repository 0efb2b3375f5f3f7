"""`sense`: one exact reading of every sensor."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import click

from pocketrec_agent.cli.options import json_option
from pocketrec_agent.identity import is_kiosk
from pocketrec_agent.sensing.once import WAIT_S, take_picture
from pocketrec_agent.sensing.reading import Reading
from pocketrec_agent.sensing.settings import SOURCES, SensingError
from pocketrec_agent.sensing.workers import BAD_SETTINGS
from pocketrec_agent.settings import Settings
from pocketrec_shared.cli.tables import echo_table

TOPICS = ("location", "device", "network", "apps")


@click.command()
@json_option
@click.option("--location", metavar="SOURCE", help=f"Where positions come from: {SOURCES}.")
@click.option("--wait", "wait_s", type=click.FloatRange(0, 600), default=WAIT_S, help="Seconds to allow each sensor.")
@click.pass_obj
def sense(settings: Settings, as_json: bool, location: str | None, wait_s: float) -> None:
    """Read every sensor once, exactly. Nothing is sent or saved."""
    sensing = replace(settings.sensing, location=location) if location else settings.sensing
    picture = take_picture(settings.data_dir, sensing, kiosk=is_kiosk(settings.data_dir), wait_s=wait_s)
    off = {"unavailable": "sensing is paused" if picture.choices.paused else "it is switched off"}
    topics = dict.fromkeys(TOPICS, off) | picture.topics()
    if location and topics["location"].get("unavailable") == BAD_SETTINGS:
        raise SensingError(topics["location"]["remedy"])
    if as_json:
        click.echo(json.dumps(topics, indent=2))
        return
    apps = topics["apps"]
    if "active" in apps:
        topics["apps"] = {"installed": len(apps["installed"]), "active": apps["active"] or "none"}
    echo_table((), (row for topic, reading in topics.items() for row in _rows(topic, reading)))


def _rows(topic: str, reading: Reading) -> Iterator[tuple[str, str, str]]:
    for name, value in reading.items():
        if name == "unavailable":
            yield topic, "", f"unavailable, because {value}"
        elif value is not None:
            yield from ((topic, name, _in_words(one)) for one in (value if isinstance(value, list) else [value]))


def _in_words(value: Any) -> str:
    if not isinstance(value, dict):
        return str(round(value, 6) if isinstance(value, float) else value)
    if "unavailable" in value:
        return f"unavailable, because {value['unavailable']}"
    return ", ".join(f"{name} {_in_words(inner)}" for name, inner in value.items() if inner is not None)
