"""Printing what the server holds about a person, for them and for the operator alike."""

from collections.abc import Mapping
from typing import Any

import click

from pocketrec_shared.cli.tables import echo_table, printable

_SHARING = {True: "with all who trust them", False: "off, but for requests accepted since", None: "never chosen"}


def echo_summary(summary: Mapping[str, Any]) -> None:
    for name, value in {**summary, "shares": _SHARING[summary["shares"]]}.items():
        click.echo(printable(f"{name}: {value}"))


def echo_circle(circle: Mapping[str, Any], whose: str = "you") -> None:
    rows = [
        (edge["user"], relation, "yes" if edge["shares"] else "no")
        for side, relation in (("trusting", f"trusted by {whose}"), ("trusted_by", f"trusts {whose}"))
        for edge in circle[side]
    ]
    rows += [(user, f"asked by {whose}, no answer yet", "") for user in circle["asked"]]
    rows += [(user, f"asks to trust {whose}", "") for user in circle["asked_by"]]
    if rows:
        echo_table(("person", "relation", "shared"), rows)
    else:
        click.echo("No trust, and no requests.")
